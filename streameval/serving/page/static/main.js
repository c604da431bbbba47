// The loop that refreshes the page, and what its controls and links do.

import { choicesIn, choose, currentChoices, drop, goTo, onChoice, takeRememberedPlace } from "./address.js";
import { followAlertLink } from "./alert-link.js";
import { IS_LIVE, apiAddress } from "./data.js";
import { byId, html, patch } from "./dom.js";
import { showDates } from "./format.js";
import { isBehind } from "./health.js";
import { PANELS } from "./panels.js";
import { pickers } from "./pickers.js";
import { VIEW_KEYS, isShown, loadScene, sceneOf } from "./scene.js";

const REFRESH_MS = 2000;
// A past period changes only by late labels, and takes more work to read.
const PAST_REFRESH_MS = 15000;

const keysOf = (kind, panels = PANELS) => panels.flatMap((panel) => panel[kind] ?? []);
const VIEW_CHOICES = [...VIEW_KEYS, ...keysOf("viewParameters")];
const ALL_CHOICES = [...VIEW_CHOICES, ...keysOf("parameters")];
const ASKING_PANELS = PANELS.filter(({ load }) => load);
const ASKED_CHOICES = [...VIEW_CHOICES, ...keysOf("parameters", ASKING_PANELS)];
const main = document.querySelector("main");

let scene = sceneOf({ evaluations: [] }, currentChoices());
let lastSeen = null;
let latestRequest = 0;
let isAwaitingChoice = false;
let timer;

/** Those of `keys` in which the reader's choice is not the one that is drawn. */
function outdated(keys) {
  return keys.filter((key) => currentChoices()[key] !== scene.wanted[key]);
}

function status() {
  if (!IS_LIVE) return ["", "Saved report"];
  if (scene.failure) return ["bad", "Unreachable"];
  if (outdated(VIEW_CHOICES).length) return ["", "Loading"];
  if (scene.fault) return ["bad", "Stopped"];
  if (scene.evaluation?.pipeline.source?.problem) return ["bad", "Source down"];
  return scene.evaluation && isBehind(scene) ? ["bad", "Behind"] : ["good", "Live"];
}

function drawStatus() {
  const [tone, words] = status();
  byId("status").className = `badge ${tone}`;
  patch(byId("status"), words);
  document.body.classList.toggle("stale", Boolean(scene.failure));
  document.body.classList.toggle("switching", outdated(VIEW_CHOICES).length > 0);
}

function contentOf(panel) {
  const loaded = scene.loaded[panel.id];
  if (!isShown(panel, scene) || (panel.load && !loaded)) return null;
  if (!loaded?.error) return panel.draw(scene, loaded?.data);
  return html.p({ class: "hint" }, `The service gave no ${panel.id}. `, loaded.error.cause);
}

function drawPanel(panel) {
  try {
    patch(byId(panel.id), contentOf(panel));
    panel.drawn?.(scene);
  } catch (error) {
    // The other panels go on, and this one must not keep another view's numbers.
    patch(byId(panel.id), null);
    reportError(error);
  }
}

function draw() {
  const { view, query } = scene;
  showDates((scene.isOverview ? scene.evaluations : [scene.evaluation]).some((e) => e?.has_dates));
  drawStatus();
  document.title = view ? `${view.model} · ${view.window ?? (scene.incident ? "incident" : "past period")} · streameval` : "streameval";
  byId("json").href = query ? apiAddress("view", query) : "api/v1/evaluations";
  patch(byId("pickers"), pickers(scene));
  PANELS.forEach(drawPanel);
}

function returnToPlace() {
  const place = takeRememberedPlace();
  if (!place) return;
  const links = [...main.querySelectorAll("a")];
  const link = links.find((each) => each.getAttribute("href") === place.link);
  const isLost = document.activeElement === document.body;
  (link ?? (isLost ? main : null))?.focus({ preventScroll: true });
  scrollTo(0, place.scroll);
}

/** The last numbers stay, unless they answer another choice than the reader's. */
function afterFailure(error) {
  const kept = outdated(ASKED_CHOICES).length ? sceneOf(scene.listing, currentChoices()) : scene;
  return { ...kept, failure: { message: error.cause ?? "It does not answer.", lastSeen } };
}

async function refresh() {
  clearTimeout(timer);
  const request = ++latestRequest;
  // If the service does not answer, the scene says so, and the next refresh tries again.
  await followAlertLink().catch(() => null);
  const next = await loadScene(currentChoices(), PANELS).catch(afterFailure);
  if (request !== latestRequest) return;
  if (IS_LIVE && !document.hidden) timer = setTimeout(refresh, next.isPast && !next.failure ? PAST_REFRESH_MS : REFRESH_MS);
  if (!next.failure) lastSeen = Date.now() / 1000;
  isAwaitingChoice = false;
  if (next.stale?.length) drop(next.stale);
  scene = { ...next, wanted: currentChoices() };
  draw();
  returnToPlace();
}

function followChoice() {
  // A request under way may be for a choice that has been taken back.
  if (outdated(ASKED_CHOICES).length || isAwaitingChoice) {
    isAwaitingChoice = true;
    drawStatus();
    return refresh();
  }
  scene.wanted = currentChoices();
  PANELS.filter(({ parameters }) => parameters).forEach(drawPanel);
  returnToPlace();
}

/** An empty value drops the choice, except in a select, where the empty text can be a name. */
function useControl({ name, value, type, checked }) {
  if (!ALL_CHOICES.includes(name)) return;
  const isBlank = type === "checkbox" ? !checked : value === "" && type !== "select-one";
  const chosen = isBlank ? null : value;
  if (name === "evaluation") return goTo({ evaluation: chosen || null });
  // A name means something only within its evaluation, and a version within its model.
  const within = scene.isOverview && VIEW_KEYS.includes(name);
  choose({
    ...(within && { evaluation: scene.evaluation.name }),
    ...{ model: { version: null }, version: { model: scene.model } }[name],
    ...(name === "window" && { from: null, to: null }),
    ...(["model", "version", "window"].includes(name) && { incident: null }),
    [name]: chosen,
  });
}

/** A link or button that leads to another view takes the reader to its top, focus included. */
function followClick(event) {
  const button = event.target.closest("button");
  const link = event.target.closest("a[href^='?']");
  const isModified = event.ctrlKey || event.metaKey || event.shiftKey || event.altKey;
  if (button) useControl(button);
  else if (!link || isModified) return;
  else {
    event.preventDefault();
    goTo(choicesIn(link.search));
  }
  if (!outdated(VIEW_CHOICES).length) return;
  main.focus({ preventScroll: true });
  scrollTo(0, 0);
}

function mount(panel) {
  const element = html.section({ id: panel.id, class: panel.class });
  for (const [type, handler] of Object.entries(panel.on ?? {})) {
    element.addEventListener(type, (event) => handler(event, scene), { capture: true });
  }
  return element;
}

const isDetail = ({ place }) => place === "details";
// This also removes what stands there for readers with no JavaScript.
main.replaceChildren(
  ...PANELS.filter((panel) => !isDetail(panel)).map(mount),
  html.div({ class: "row details" }, PANELS.filter(isDetail).map(mount)),
);
byId("links").hidden = !IS_LIVE;
onChoice(followChoice);
document.addEventListener("change", ({ target }) => useControl(target));
document.addEventListener("click", followClick);
document.addEventListener("visibilitychange", () => document.hidden || refresh());
refresh();
