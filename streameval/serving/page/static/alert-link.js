// An alert names its incident by its check and its start, since ids can differ between replicas.

import { currentChoices, rewrite } from "./address.js";
import { ask } from "./data.js";

/** Turns such an address into that of this replica's incident, or else of the version's page. */
export async function followAlertLink() {
  const choices = currentChoices();
  const { check, since, ...subject } = choices;
  if (check == null) return;
  const { evaluation, version = "" } = subject;
  const { incidents } = (await ask("incidents", { evaluation })) ?? { incidents: [] };
  const isMeant = (each) =>
    each.check === check &&
    each.model_version === version &&
    ["model", "segment", "segment_value", "class"].every((key) => each[key] === (subject[key] ?? null)) &&
    (each.resolved_at ?? Infinity) >= Number(since);
  // The start is an estimate, which later outcomes can have moved.
  const distance = (each) => Math.abs(each.since - since);
  const [nearest] = incidents.filter(isMeant).sort((a, b) => distance(a) - distance(b));
  if (choices === currentChoices()) rewrite(nearest ? { evaluation, incident: nearest.id } : subject);
}
