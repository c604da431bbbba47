// Where the numbers come from: the service's API, or the snapshot inside a saved report.

import { byId } from "./dom.js";
import { summedView } from "./steps.js";

const TIMEOUT_MS = 8000;
const SNAPSHOT = JSON.parse(byId("snapshot")?.textContent ?? "null");

export const IS_LIVE = SNAPSHOT === null;

/** What the threshold in use is called. In a report it may be one that nobody chose. */
export const PRODUCTION = SNAPSHOT?.evaluations.some((e) => e.provenance?.threshold_is_assumed)
  ? { isAssumed: true, title: "Assumed", place: "at the assumed threshold", mark: "assumed" }
  : { isAssumed: false, title: "Production", place: "in production", mark: "in production" };

/** Parameters that are null are left out. The view of an incident has an address of its own. */
export function apiAddress(endpoint, query = {}) {
  const isIncident = ["view", "incident"].includes(endpoint) && query.incident != null;
  const given = Object.entries(query).filter(([key, value]) => value != null && !(isIncident && key === "incident"));
  const path = isIncident ? `incidents/${encodeURIComponent(query.incident)}` : endpoint;
  return `api/v1/${path}?${new URLSearchParams(given.sort())}`;
}

const SAVED = new Map(SNAPSHOT?.answers.map((e) => [apiAddress(e.endpoint, e.query), e.answer]));

const isOfPast = ({ from, to, incident }) => (from ?? to ?? incident) != null;

export function hasAnswer(endpoint, query) {
  if (endpoint === "view" && isOfPast(query)) return query.segment == null || query.class == null;
  return IS_LIVE || SAVED.has(apiAddress(endpoint, query));
}

/** A period that the report has no answer for is summed from its timeline, as an incident's can be. */
function summed(query) {
  const evaluation = SNAPSHOT.evaluations.find(({ name }) => name === query.evaluation);
  if (!evaluation.steps) return null;
  if (query.incident == null) return summedView(evaluation, query);
  const { incidents } = SAVED.get(apiAddress("incidents", { evaluation: evaluation.name }));
  const incident = incidents.find(({ id }) => id === query.incident);
  const { model, model_version: version, since, until, resolved_at, segment, segment_value } = incident;
  const own = (query.segment ?? query.class) == null && { segment, segment_value, class: incident.class };
  const period = { from: String(since), to: (until ?? resolved_at)?.toString() };
  return summedView(evaluation, { ...query, ...own, ...period, model, version });
}

/** An endpoint's answer, or null where a saved report holds none. An error's `cause` is in words. */
export async function ask(endpoint, query) {
  const path = apiAddress(endpoint, query);
  if (!IS_LIVE && endpoint === "evaluations") return SNAPSHOT;
  if (!IS_LIVE) return SAVED.get(path) ?? (endpoint === "view" && isOfPast(query) ? summed(query) : null);
  // `location` drops the user name and password of a link, with which fetch would refuse to run.
  const address = new URL(path, location.origin + location.pathname);
  const response = await fetch(address, { signal: AbortSignal.timeout(TIMEOUT_MS) });
  if (response.ok) return response.json();
  const { error } = await response.json().catch(() => ({}));
  const cause = `It answers with status ${response.status}${error ? `: ${error}` : ""}.`;
  throw Object.assign(new Error(path, { cause }), { status: response.status, reason: error });
}
