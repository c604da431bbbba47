// A candidate beside the baseline: the verdict, the differences, and where the two part ways.

import { linkTo } from "./address.js";
import { IS_LIVE, PRODUCTION, ask } from "./data.js";
import { html, svg } from "./dom.js";
import { DASH, amount, percent, plainPercent, shownName } from "./format.js";
import { chart, dot, legend, rule, trace } from "./plot.js";

const TITLES = { recall: "Recall", precision: "Precision", f1: "F1", accuracy: "Accuracy" };
const TONES = { better: "good", no_worse: "good", worse: "bad", undecided: "" };
const VARIES = "varies";
const WORSE_SEGMENTS_SHOWN = 8;

function points(change) {
  if (change === null) return DASH;
  return `${change < 0 ? "−" : "+"}${Math.abs(100 * change).toFixed(1)}`;
}

function metricTitle(name, macro) {
  return TITLES[name] + (macro && name !== "accuracy" ? ", macro" : "");
}

/** A worse verdict that has another side to it is a warning. */
function badge({ verdict, headline }) {
  const tone = verdict === "worse" && headline !== "Worse" ? "warn" : TONES[verdict];
  return html.span({ class: `badge ${tone}` }, headline);
}

function columns(...titles) {
  const heading = (title) => (title ? html.th({ scope: "col" }, title) : html.td());
  return html.thead(html.tr(titles.map(heading)));
}

function picker(role, title, chosen, versions) {
  const option = (name) => html.option({ value: name, selected: name === chosen }, name);
  const isFixed = !IS_LIVE && role === "baseline";
  return html.label(title, html.select({ name: role, disabled: isFixed }, versions.map(option)));
}

/** A difference's bounds, on an axis from `-reach` to `reach`. */
function boundsBar({ difference, lower, upper }, margin, reach) {
  const x = (change) => 0.5 + change / (2 * reach);
  return (
    difference !== null &&
    svg.svg(
      { class: "interval", role: "img" },
      svg.title(`From ${points(lower)} to ${points(upper)} points`),
      rule("grid", [0, 0.5], [1, 0.5]),
      rule("guide", [0.5, 0], [0.5, 1]),
      rule("floor", [x(-margin), 0], [x(-margin), 1]),
      rule("spread", [x(lower), 0.5], [x(upper), 0.5]),
      dot("point", [x(difference), 0.5], 4),
    )
  );
}

/** Rows are pairs of a heading and a difference. */
function differenceTable(heading, rows, margin) {
  const ends = rows.flatMap(([, { lower, upper }]) => [lower, upper]);
  const reach = 1.05 * Math.max(2 * margin, 0.001, ...ends.map(Math.abs));
  const line = ([title, row]) =>
    html.tr(
      html.th({ scope: "row" }, title),
      html.td(percent(row.baseline)),
      html.td(percent(row.candidate)),
      html.td({ class: "tried" }, points(row.difference)),
      html.td(boundsBar(row, margin, reach)),
      html.td(row.lower === null ? DASH : `${points(row.lower)} to ${points(row.upper)}`),
    );
  return html.table(
    { class: "differences" },
    columns(heading, "Baseline", "Candidate", "Points", "", "Bounds"),
    html.tbody(rows.map(line)),
  );
}

function differences(comparison) {
  const { metrics, margin, macro } = comparison;
  return [
    differenceTable(
      "Metric",
      metrics.map((name) => [metricTitle(name, macro), comparison[name]]),
      margin,
    ),
    legend(
      ["point", "Candidate − baseline"],
      ["band", "95% bounds, valid however often you look"],
      ["floor upright", `Margin, ${points(-margin)}`],
    ),
  ];
}

function disagreements({ only }) {
  const titles = { caught: "Positives caught", false_alarms: "False alarms", right: "Right" };
  const line = ([kind, { baseline, candidate }]) =>
    html.tr(
      html.th({ scope: "row" }, titles[kind]),
      html.td(amount(baseline)),
      html.td(amount(candidate)),
    );
  return (
    only &&
    html.table(
      columns("Where they disagree", "Baseline only", "Candidate only"),
      html.tbody(Object.entries(only).map(line)),
    )
  );
}

function worseSegments({ worse_segments: worse, margin, paired }) {
  if (!worse) return null;
  if (!worse.length) return html.p({ class: "hint" }, "No segment is shown to be worse.");
  const title = ({ segment, value, metric }) =>
    html.bdi(`${TITLES[metric]}, ${segment} ${shownName(value)}`);
  const rows = worse.slice(0, WORSE_SEGMENTS_SHOWN).map((row) => [title(row), row]);
  return [
    differenceTable("Worse in", rows, margin),
    html.p(
      { class: "hint" },
      worse.length > rows.length && `And ${worse.length - rows.length} more. `,
      !paired && "Segments are over the whole window, also where only one model served.",
    ),
  ];
}

function curves({ curves }) {
  if (!curves) return null;
  const ticks = [0, 0.5, 1].map((share) => [share, plainPercent(share)]);
  const marks = ([role, { recall, precision, production }]) => [
    // Stairs: a straight line between two precisions would promise what no threshold gives.
    trace(`line ${role}`, [
      recall.flatMap((x, edge) => [x, recall[edge + 1] ?? 0].map((at) => [at, precision[edge]])),
    ]),
    !production.includes(null) && dot(`point ${role}`, production, 5),
  ];
  return html.div(
    chart(
      {
        kind: "square",
        description: "Precision against recall, for both models",
        xTicks: ticks,
        yTicks: ticks,
        xTitle: "Recall",
        yTitle: "Precision",
      },
      Object.entries(curves).map(marks),
    ),
    legend(["line baseline", "Baseline"], ["line", "Candidate"], ["point", PRODUCTION.title]),
    html.p({ class: "hint" }, "Each curve is of all the cases that its model scored."),
  );
}

function isOnView({ pair }, model, version) {
  return pair?.model === model && pair?.version === version;
}

/** With several candidates, a row for each and one for the baseline. */
function allModels(scene, { baseline, baseline_model, baseline_version, candidates, metrics, macro }) {
  if (candidates.length < 2) return null;
  const hasVolumes = candidates.some(({ same_volume }) => same_volume?.is_matched);
  const line = (name, model, version, verdict, cells) =>
    html.tr(
      { "data-key": name, "aria-current": isOnView(scene, model, version) && "true" },
      html.th({ scope: "row" }, html.a({ href: linkTo({ model, version, candidate: null }) }, html.bdi(name))),
      html.td(verdict),
      cells.map((cell) => html.td(cell)),
    );
  const beside = (value, change) => [percent(value), " ", change !== null && html.small(points(change))];
  const atEqualVolume = (same) => (same?.is_matched ? beside(same.recall, same.recall - same.baseline_recall) : DASH);
  // The baseline has no one value if the candidates meet it on different cases.
  const ofBaseline = (metric) => {
    const values = new Set(candidates.map((row) => percent(row[metric].baseline)));
    return values.size === 1 ? [...values][0] : VARIES;
  };
  const ofCandidate = (row) =>
    line(row.candidate, row.model, row.model_version, badge(row), [
      ...metrics.map((metric) => beside(row[metric].candidate, row[metric].difference)),
      ...(hasVolumes ? [atEqualVolume(row.same_volume)] : []),
    ]);
  const titles = metrics.map((name) => metricTitle(name, macro));
  return html.div(
    { class: "all-models", tabindex: 0, role: "group", "aria-label": "All models" },
    html.table(
      columns("All models", "Verdict", ...titles, ...(hasVolumes ? ["Recall at equal volume"] : [])),
      html.tbody(
        line(baseline, baseline_model, baseline_version, "Baseline", [
          ...metrics.map(ofBaseline),
          ...(hasVolumes ? [""] : []),
        ]),
        candidates.map(ofCandidate),
      ),
    ),
    html.p(
      { class: "hint" },
      "Beside each number is its difference from the baseline, in points.",
      metrics.map(ofBaseline).includes(VARIES) &&
        " The candidates meet the baseline on different cases, so compare those differences.",
    ),
  );
}

function question(scene, { candidates }, { candidate, model, model_version }) {
  const name = html.bdi(candidate);
  if (!candidates.some((row) => row.candidate === candidate)) return [name, " has stopped. How did it compare?"];
  return isOnView(scene, model, model_version) ? "Should it be promoted?" : ["Should ", name, " be promoted?"];
}

function comparisonCard(scene, loaded) {
  if (!loaded) return null;
  const { all, comparison, refusal, chosen } = loaded;
  if (refusal) {
    const reset = (role) => html.button({ name: role, class: "action" }, `Reset the ${role}`);
    return [html.h2("No comparison"), html.p(refusal), chosen.map(reset)];
  }
  if (!comparison) {
    const why = scene.pair.serving ? "These are several models together." : "This version has stopped.";
    return [html.h2("Not a candidate"), html.p({ class: "sentence" }, why), allModels(scene, all)];
  }
  const { candidate, baseline, versions } = comparison;
  const others = (name) => versions.filter((version) => version !== name);
  const rivals = IS_LIVE ? others(baseline) : all.candidates.map((row) => row.candidate);
  return [
    html.header(
      html.h2(question(scene, all, comparison)),
      badge(comparison),
      !isPinned(scene, all) && picker("candidate", "Candidate", candidate, rivals),
      picker("baseline", "Baseline", baseline, others(scene.wanted.candidate && candidate)),
    ),
    html.p({ class: "sentence" }, comparison.summary),
    html.p({ class: "hint" }, comparison.basis),
    html.div(
      { class: "sides" },
      html.div(differences(comparison), worseSegments(comparison), disagreements(comparison)),
      curves(comparison),
    ),
    allModels(scene, all),
  ];
}

function isBaselineOnView(scene, all) {
  const { baseline_model: model, baseline_version: version } = all;
  return isOnView(scene, model, version) || isOnView(scene, model, "*");
}

/** Whether the reader has chosen to view another model than the baseline. No other is then judged. */
function isPinned(scene, all) {
  return (scene.wanted.model ?? scene.wanted.version) != null && !isBaselineOnView(scene, all);
}

/** The card judges the model on view. The baseline's page has the chosen candidate, or the newest. */
async function loadComparison(scene) {
  const { evaluation, wanted } = scene;
  // It is of the whole model, so it would mislead on a page of one part.
  if (wanted.segment != null || wanted.class != null || !scene.pair) return null;
  // It is of the longest window too, and so of no period that the reader has chosen.
  if (wanted.from || wanted.to) return null;
  if (evaluation.models.length < 2 || evaluation.settings.task === "multilabel") return null;
  const query = { evaluation: evaluation.name, baseline: wanted.baseline };
  const chosen = ["candidate", "baseline"].filter((role) => wanted[role]);
  try {
    const all = await ask("candidates", query);
    let candidate = isPinned(scene, all) ? null : wanted.candidate;
    if (all.baseline !== null && !candidate && !isBaselineOnView(scene, all)) {
      candidate = all.candidates.find((row) => isOnView(scene, row.model, row.model_version))?.candidate;
      if (!candidate) return { all };
    }
    if (all.baseline !== null && !all.candidates.length && !chosen.length) return null;
    const comparison = await ask("compare", { ...query, candidate });
    return comparison && { all, comparison };
  } catch (error) {
    if (error.status !== 404) throw error;
    return { refusal: error.cause, chosen };
  }
}

export const panel = {
  id: "verdict",
  class: "card",
  parameters: ["candidate", "baseline"],
  load: loadComparison,
  draw: comparisonCard,
};
