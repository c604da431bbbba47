// The predictions of each week or month: how far their labels have come, and recall at equal age.

import { linkTo } from "./address.js";
import { IS_LIVE, ask } from "./data.js";
import { html } from "./dom.js";
import { DASH, amount, exactly, percent } from "./format.js";
import { isLong } from "./long-view.js";
import { periodChoices } from "./period-picker.js";

const STEPS = ["hour", "day", "week", "month"];
const NEARLY_ALL = 0.99;
const DAY = { day: "numeric", month: "short", year: "numeric" };
const TITLES = {
  hour: { ...DAY, hour: "2-digit", minute: "2-digit" },
  day: DAY,
  week: DAY,
  month: { month: "long", year: "numeric" },
};

/** A saved report has one table, of all its time. */
function loadCohorts(scene) {
  if (!isLong(scene) || scene.view.id != null) return null;
  const { window, from, to, ...query } = scene.query;
  const step = STEPS.find((each) => each === scene.wanted.cohort);
  return ask("cohorts", IS_LIVE ? { ...query, from, to, step } : query).catch((error) => {
    if (error.status !== 400) throw error;
    return { refusal: error.reason };
  });
}

function stepPicker(chosen) {
  const option = (step) => html.option({ value: step, selected: step === chosen }, step);
  return IS_LIVE && html.label({ class: "picker" }, html.span("By"), html.select({ name: "cohort" }, STEPS.map(option)));
}

function table(scene, cohorts) {
  const { step, start, end, predictions, positives, matured, settled, at_age: ages } = cohorts;
  const { from = -Infinity, to = Infinity } = scene.view.period ?? {};
  const rows = [...start.keys()].filter((row) => start[row] < to && end[row] > from && predictions[row] !== 0);
  const title = (row) => new Date(1000 * start[row]).toLocaleString("en-GB", { timeZone: "UTC", ...TITLES[step] });
  const soFar = (row, share) =>
    settled[row] || share === null ? html.td(percent(share)) : html.td({ class: "unsettled" }, percent(share), html.small(" so far"));
  const atAge = (row, age) => {
    const bounds = `${percent(age.recall_lower[row])} to ${percent(age.recall_upper[row])}`;
    const basis = `${amount(age.positives[row])} positives in ${amount(age.predictions[row])} predictions; ${bounds}`;
    if (age.recall[row] === null) return html.td(DASH);
    const share = age.predictions[row] / predictions[row];
    const part = share < NEARLY_ALL && html.small(` of ${Math.ceil(100 * share)}%`);
    return html.td({ title: basis, class: part && "unsettled" }, percent(age.recall[row]), part);
  };
  const line = (row) =>
    html.tr(
      { "data-key": start[row] },
      html.th({ scope: "row" }, html.a({ href: linkTo(periodChoices(scene, start[row], end[row])) }, title(row))),
      html.td(predictions[row] === null ? DASH : amount(predictions[row])),
      html.td(amount(positives[row])),
      html.td(matured[row] === null ? DASH : `${Math.floor(100 * matured[row] + 1e-6)}%`),
      soFar(row, cohorts.precision[row]),
      soFar(row, cohorts.recall[row]),
      ages.map((age) => atAge(row, age)),
    );
  const headings = [step === "week" ? "Week of" : "Cohort", "Predictions", "Positives so far", "Matured", "Precision", "Recall"];
  const aged = ages.map(({ age_seconds }) => `Recall at ${exactly(age_seconds)}`);
  return html.table(
    { class: "ratios" },
    html.thead(html.tr([...headings, ...aged].map((text) => html.th({ scope: "col" }, text)))),
    html.tbody(rows.map(line)),
  );
}

function cohortsCard(scene, cohorts) {
  const words = [
    "By the time of the prediction, in UTC.",
    scene.view.overall && " Rates are micro averages.",
    cohorts.at_age?.length > 0 &&
      " To compare a young cohort with an old one, read down a column “at” one age. It has only the labels that came within that age, and says so where just part of the cohort is that old.",
  ];
  return [
    html.header(html.div(html.h2("Cohorts"), html.p({ class: "hint" }, words)), stepPicker(cohorts.step ?? scene.wanted.cohort)),
    cohorts.refusal
      ? html.p({ class: "hint bad" }, `No table: ${cohorts.refusal}.`)
      : html.div({ class: "scrolling", tabindex: 0, role: "group", "aria-label": "Cohorts" }, table(scene, cohorts)),
  ];
}

export const panel = {
  id: "cohorts",
  class: "card",
  parameters: ["cohort"],
  load: loadCohorts,
  draw: (scene, cohorts) => cohorts && (cohorts.start?.length > 1 || scene.wanted.cohort) && cohortsCard(scene, cohorts),
};
