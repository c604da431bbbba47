// The incidents that the service has found: the open ones, and how any is worded.

import { PRODUCTION, ask } from "./data.js";
import { html } from "./dom.js";
import { amount, counted, moment, roughly } from "./format.js";

const NEED_NO_LABELS = ["scores_stuck", "max_flag_rate_change"];
// That a search could tell nothing is said on the incident's own page.
const TELLING = ["slices", "everywhere"];
const CHECKS_OF = {
  recall: ["min_recall", "max_recall_drop", "max_recall_decay"],
  precision: ["min_precision", "max_precision_drop"],
  flag_rate: ["max_flag_rate_change"],
};

/** With no times an incident has no page. This is that of its version, narrowed to its segment value or class. */
function addressOf(incident, { wanted }) {
  const { evaluation, model, model_version: version, segment, segment_value } = incident;
  const choices = { evaluation, model, version, window: wanted.window, segment, segment_value };
  const given = Object.entries({ ...choices, class: incident.class });
  return `?${new URLSearchParams(given.filter(([, value]) => value != null))}`;
}

export function timeOf(time, { wallTime }) {
  return html.time({ datetime: new Date(1000 * time).toISOString() }, moment(time, wallTime));
}

/** What tells an incident from the others as the list changes. */
export function keyOf({ check, model, model_version, segment, segment_value, class: name, detected_at }) {
  return JSON.stringify([check, model, model_version, segment, segment_value, name, detected_at]);
}

export function course(incident, scene) {
  const { since, until, detected_at, resolved_at, sample_size, ending } = incident;
  const noun = NEED_NO_LABELS.includes(incident.check) ? "prediction" : "outcome";
  const sample = scene.evaluation.settings.weighted
    ? `The effective sample size is ${amount(Math.round(sample_size))}.`
    : `Measured on ${counted(Math.round(sample_size), noun)}.`;
  if (since === null) return sample;
  const began = ["Began about ", timeOf(since, scene)];
  if (resolved_at === null) {
    return [began, ", and was detected at ", timeOf(detected_at, scene), ". ", sample];
  }
  if (ending === "disproved") {
    return ["It was about the predictions from ", timeOf(since, scene), " on. ", sample];
  }
  // Only its own outcomes can tell how long a fall lasted, and they did not end this one.
  if (until === null) return [began, ", and was closed at ", timeOf(resolved_at, scene), ". ", sample];
  const length = roughly(until - since);
  return [began, ending === "worsened" ? ` and got worse after ${length}. ` : ` and lasted ${length}. `, sample];
}

export function link(incident, scene) {
  const { evaluation, id, since } = incident;
  if (id === scene.wanted.incident) return null;
  if (since !== null) return html.a({ href: `?${new URLSearchParams({ evaluation, incident: id })}` }, "Open this incident");
  const part = incident.segment !== null ? "segment" : incident.class !== null ? "class" : "version";
  const { model, version, segment, class: name = null } = scene.query ?? {};
  const isShown = model === incident.model && version === incident.model_version && !segment;
  if (part !== "segment" && isShown && name === incident.class) return null;
  return html.a({ href: addressOf(incident, scene) }, `Open this ${part}`);
}

const isCritical = ({ severity }) => severity === "critical";

function openIncident(incident, scene) {
  // Nobody runs the model at a threshold that was only assumed, so nothing is failing there.
  const isFailing = isCritical(incident) && !PRODUCTION.isAssumed;
  return html.div(
    { class: `notice incident ${isFailing ? "bad" : ""}`, "data-key": keyOf(incident) },
    PRODUCTION.isAssumed
      ? html.span({ class: "badge" }, "At the assumed threshold")
      : html.span({ class: "badge bad" }, isFailing ? "Failing" : "Warning"),
    html.div(
      html.h2(html.bdi(incident.message)),
      TELLING.includes(incident.finding) && html.p(html.bdi(incident.explanation)),
      html.p(course(incident, scene), " ", link(incident, scene)),
    ),
  );
}

/** The periods of a view's incidents, for the chart of one rate. An open one has no end. */
export function incidentPeriods({ loaded, view }, rate) {
  const isOwn = (each) =>
    each.model === view.model &&
    CHECKS_OF[rate].includes(each.check) &&
    each.ending !== "disproved" &&
    ["*", each.model_version].includes(view.version) &&
    (view.class == null || each.class === null || each.class === view.class) &&
    (view.segment == null ||
      each.segment === null ||
      (each.segment === view.segment && each.segment_value === view.segment_value));
  return (loaded.incidents?.data?.incidents ?? [])
    .filter((each) => isOwn(each) && each.since !== null)
    .map((each) => [each.since, each.until ?? each.resolved_at ?? Infinity]);
}

export const panel = {
  id: "incidents",
  load: (scene) => ask("incidents", { evaluation: scene.evaluation.name }),
  draw: (scene, loaded) =>
    loaded?.incidents
      .filter(({ id, resolved_at }) => resolved_at === null && id !== scene.wanted.incident)
      .sort((a, b) => isCritical(b) - isCritical(a))
      .map((each) => openIncident(each, scene)),
};
