// The controls that choose an evaluation, a model, a version and a window.

import { html } from "./dom.js";
import { shownName } from "./format.js";
import { ALL_VERSIONS } from "./scene.js";

const byName = ([a], [b]) => a.localeCompare(b, "en", { numeric: true });
const byLength = (a, b) => (a.seconds ?? Number.MAX_VALUE) - (b.seconds ?? Number.MAX_VALUE);

/** Options are pairs of a name and its text. */
function picker(key, title, options, chosen, visible) {
  const option = ([name, text]) => html.option({ value: name, selected: name === chosen }, text);
  const prompt = chosen == null && html.option({ selected: true, disabled: true }, "Choose…");
  return html.label(
    { class: "picker", hidden: !visible },
    html.span(title),
    html.select({ name: key, "aria-label": title }, prompt, [...new Map(options)].map(option)),
  );
}

function optionOf(name, hasStopped = false) {
  return [name, shownName(name) + (hasStopped ? " (stopped)" : "")];
}

function evaluationPicker({ evaluations, stopped, evaluation, fault, isOverview }) {
  const options = [
    ...evaluations.map(({ name }) => optionOf(name)),
    ...stopped.map(({ name }) => optionOf(name, true)),
  ];
  const chosen = (evaluation ?? fault)?.name ?? (isOverview ? "" : null);
  return picker("evaluation", "Evaluation", [["", "All"], ...options], chosen, options.length > 1);
}

function windowPicker(windows, chosen) {
  const choice = ({ name }) =>
    html.label(
      html.input({ type: "radio", name: "window", value: name, checked: name === chosen }),
      html.span(name),
    );
  const hidden = windows.length < 2 && chosen != null;
  return html.div(
    { class: "picker", role: "radiogroup", "aria-label": "Window", hidden },
    html.span("Window"),
    html.div({ class: "switch" }, [...windows].sort(byLength).map(choice)),
  );
}

/** A picker with nothing to offer is hidden, not left out, so the others keep their elements. */
export function pickers(scene) {
  const { evaluation, window, model, version, isPast } = scene;
  const pairs = scene.pairs ?? (scene.incident ? [{ model, version }] : (evaluation?.models ?? []));
  const models = pairs.map((pair) => optionOf(pair.model)).sort(byName);
  const versions = pairs
    .filter((pair) => pair.model === model)
    .map(({ version, serving }) => (version === ALL_VERSIONS ? [version, "All versions"] : optionOf(version, serving === false)))
    .sort(byName);
  const hasVersions = versions.some(([name]) => name);
  return [
    evaluationPicker(scene),
    picker("model", "Model", models, model, models.length > 0),
    picker("version", "Version", versions, version, hasVersions),
    evaluation && windowPicker(evaluation.windows, isPast ? null : window?.name),
  ];
}
