// Where an incident or a chosen period fell, or in a report of files, where the model is weak.

import { IS_LIVE, ask } from "./data.js";
import { html } from "./dom.js";

const RATES = ["recall", "precision"];
// A search takes the service a moment, and labels change a period slowly.
const FRESH_MS = 60_000;
let latest = {};

/** A saved report has searched only the whole of its files. */
function queryOf({ evaluation, view, wanted }) {
  if (!view || !evaluation.settings.is_searched || wanted.incident != null) return null;
  const { from, to, segment, segment_value } = wanted;
  const isPeriod = from != null || to != null;
  const version = { evaluation: evaluation.name, model: view.model, version: view.version };
  const part = { segment, segment_value, class: wanted.class };
  if (IS_LIVE) return isPeriod ? { ...version, ...part, from, to } : null;
  return isPeriod ? null : { ...version, ...part, window: evaluation.longest_window };
}

async function load(scene) {
  const query = queryOf(scene);
  if (query === null) return null;
  const key = JSON.stringify(query);
  if (latest.key !== key || Date.now() > latest.until) {
    const answers = [];
    for (const rate of RATES) answers.push(await ask("explain", { ...query, rate }));
    latest = { key, until: Date.now() + FRESH_MS, answers };
  }
  return latest.answers.includes(null) ? null : latest.answers;
}

function sentencesOf({ causes, explanation }) {
  const sentences = causes.length ? causes.map(({ message }) => message) : [explanation];
  return sentences.map((sentence) => html.p(html.bdi(sentence)));
}

function findings(found) {
  return [html.h3(`Where ${found.rate} ${found.period === null ? "is weak" : "fell"}`), sentencesOf(found)];
}

function searched({ fields, left_out }) {
  const leftOut = Object.entries(left_out).map(([name, reason]) => ` Left out: ${name}, which ${reason}.`);
  return html.p({ class: "hint" }, html.bdi(`Searched: ${fields.join(", ")}.${leftOut.join("")}`));
}

function draw({ incident }, loaded) {
  if (incident?.explanation) return [html.h2("Causes"), sentencesOf(incident)];
  return loaded && [html.h2("Causes"), loaded.map(findings), searched(loaded[0])];
}

export const panel = {
  id: "causes",
  class: "card",
  load,
  draw,
};
