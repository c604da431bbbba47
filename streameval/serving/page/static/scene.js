// The scene that the panels draw: what the service offers, narrowed by the reader's choices.

import { ask } from "./data.js";

// So short an overview leaves room for the first evaluation under it.
const FEW_EVALUATIONS = 3;

export const ALL_VERSIONS = "*";
export const VIEW_KEYS = ["evaluation", "model", "version", "window", "from", "to", "incident"];

/**
 * What `wanted` leaves out is the first that fits. A name that does not exist is `unknown`:
 * another model's numbers must never stand in for it. `query` names the view for the API.
 */
export function sceneOf(listing, wanted) {
  const { evaluations, stopped = [], refused_files = [], wall_time } = listing;
  const fits = (key, name) => (wanted[key] ?? name) === name;
  const scene = { listing, wanted, evaluations, stopped, wallTime: wall_time, loaded: {} };
  const lacking = (key) => ({ ...scene, unknown: wanted[key] != null && [key, wanted[key]] });
  const count = evaluations.length + stopped.length;
  const isOpen = VIEW_KEYS.every((key) => wanted[key] == null);
  scene.isOverview = isOpen && (count > 1 || stopped.length + refused_files.length > 0);
  scene.fault = stopped.find(({ name }) => name === wanted.evaluation);
  if (!evaluations.length || scene.fault) return scene;
  if (scene.isOverview && (wanted.tag || (count > FEW_EVALUATIONS && !wanted.threshold))) return scene;

  scene.evaluation = evaluations.find(({ name }) => fits("evaluation", name));
  if (!scene.evaluation) return lacking("evaluation");
  const { name, windows } = scene.evaluation;
  scene.window = windows.find(({ name }) => fits("window", name));
  if (!scene.window) return lacking("window");
  if (wanted.incident) return { ...scene, isPast: true, query: { evaluation: name, incident: wanted.incident } };

  const opening = scene.evaluation.opening ?? {};
  const { from, to } = wanted.from || wanted.to || wanted.window ? wanted : opening;
  scene.isPast = Boolean(from || to);
  scene.pairs = pairsOf(scene.evaluation, scene.isPast, wanted);
  if (!scene.pairs.length) return scene;
  const named = scene.pairs.filter(({ model }) => fits("model", model));
  const isOfAll = wanted.version == null && (scene.isPast || opening.version === ALL_VERSIONS);
  const own = named.filter(({ model }) => model === named[0].model);
  scene.pair =
    (isOfAll && own.find(({ version }) => version === ALL_VERSIONS)) ||
    named.find(({ version }) => fits("version", version));
  scene.model = (scene.pair ?? named[0])?.model;
  if (!scene.pair) return lacking(named.length ? "version" : "model");
  const { model, version } = scene.pair;
  const time = scene.isPast ? { from: from || null, to: to || null } : { window: scene.window.name };
  return { ...scene, version, query: { evaluation: name, model, version, ...time } };
}

/** The versions to choose from, the default first, and last each model's as one where that can be asked. */
function pairsOf({ models, timeline, opening }, isPast, wanted) {
  const nameOf = ({ model, version }) => JSON.stringify([model, version]);
  const past = isPast ? [...(timeline?.models ?? [])].reverse() : [];
  const pairs = [...new Map([...models, ...past].map((pair) => [nameOf(pair), pair])).values()];
  const isOffered = (model) =>
    isPast || !opening
      ? wanted.version === ALL_VERSIONS || pairs.filter((pair) => pair.model === model).length > 1
      : opening.version === ALL_VERSIONS && opening.model === model;
  const names = [...new Set(pairs.map(({ model }) => model))].filter(isOffered);
  return [...pairs, ...names.map((model) => ({ model, version: ALL_VERSIONS }))];
}

export function isShown({ place }, scene) {
  return place === "everywhere" || Boolean(place === "overview" ? scene.isOverview : scene.evaluation);
}

/** One panel's fault stays in that panel. */
async function loadPanel(panel, scene) {
  try {
    scene.loaded[panel.id] = { data: await panel.load(scene) };
  } catch (error) {
    scene.loaded[panel.id] = { error };
  }
}

function dropStaleChoices(scene, panels) {
  scene.stale = panels.flatMap((panel) => panel.stale?.(scene) ?? []).filter((key) => key in scene.wanted);
  const kept = Object.entries(scene.wanted).filter(([key]) => !scene.stale.includes(key));
  scene.wanted = Object.fromEntries(kept);
}

async function findIncident(scene) {
  const { evaluation, incident: id } = scene.query;
  scene.incident = (await ask("incidents", { evaluation })).incidents.find((each) => each.id === id);
  if (scene.incident) [scene.model, scene.version] = [scene.incident.model, scene.incident.model_version];
  else scene.unknown = ["incident", id];
}

/** A period that cannot be shown gives a `refusal`, in the service's words. */
async function loadView(scene, whole, isNarrowed) {
  scene.view = await ask("view", scene.query).catch((error) => {
    if (error.status === 400) scene.refusal = error.reason;
    else if (error.status !== 404 || !isNarrowed) throw error;
  });
  if (!scene.view && !scene.refusal && isNarrowed) scene.unnarrowed = await ask("view", whole);
  if (scene.incident && !scene.view?.period) scene.view = null;
}

/** If a segment value or class has no view, `unnarrowed` is the whole model's, which tells why. */
export async function loadScene(wanted, panels) {
  const scene = sceneOf(await ask("evaluations"), wanted);
  if (scene.query) {
    const keys = panels.flatMap(({ viewParameters = [] }) => viewParameters);
    const narrowing = keys.filter((key) => key in wanted).map((key) => [key, wanted[key]]);
    const whole = { ...scene.query };
    Object.assign(scene.query, Object.fromEntries(narrowing));
    if (wanted.incident) await findIncident(scene);
    if (!scene.unknown) await loadView(scene, whole, narrowing.length > 0);
  }
  if (scene.view) dropStaleChoices(scene, panels);
  const asking = panels.filter((panel) => panel.load && isShown(panel, scene));
  await Promise.all(asking.map((panel) => loadPanel(panel, scene)));
  return scene;
}
