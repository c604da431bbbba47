// The newest errors with their ids, so that a person can open the cases.

import { choose, linkTo } from "./address.js";
import { IS_LIVE, apiAddress, ask, hasAnswer } from "./data.js";
import { html } from "./dom.js";
import { amount, moment, shownName } from "./format.js";

const ROWS_AT_FIRST = 8;
const CELLS = { fn: "Missed positives", fp: "False alarms" };
const OF_CLASS = { fn: "Missed", fp: "Wrongly predicted" };

/** With no window chosen, an incident may be older than the first. */
function queryOf({ evaluation, query, wanted, isPast }) {
  if (isPast) return { ...query, right_by: wanted.right_by };
  const longest = evaluation.windows.reduce((a, b) =>
    (b.seconds ?? Infinity) > (a.seconds ?? Infinity) ? b : a,
  );
  return { ...query, window: wanted.window ?? longest.name, right_by: wanted.right_by };
}

function queryOfConfusion(scene, { actual, predicted }) {
  return { ...queryOf(scene), class: null, actual, predicted };
}

function isOfConfusion({ evaluation, wanted }) {
  return evaluation.settings.task === "multiclass" && wanted.actual && wanted.predicted;
}

/** A link to the examples of one confusion, wherever there are some to ask for. */
export function examplesLink(scene, { actual, predicted }) {
  const isNamed = ![actual, predicted].includes("__other__");
  const query = queryOfConfusion(scene, { actual, predicted });
  if (!scene.evaluation.settings.examples || !isNamed || !hasAnswer("examples", query)) return null;
  const label = `Examples of ${actual} taken for ${predicted}`;
  return html.a({ href: linkTo({ actual, predicted }), class: "to-examples", "aria-label": label }, "Examples");
}

/** Each list's title and query. */
function lists(scene) {
  const { evaluation, wanted } = scene;
  const byCell = (titles) =>
    Object.entries(titles).map(([cell, title]) => [title, { ...queryOf(scene), cell }]);
  if (evaluation.settings.task === "binary") return byCell(CELLS);
  if (isOfConfusion(scene)) {
    return [[`${wanted.actual} taken for ${wanted.predicted}`, queryOfConfusion(scene, wanted)]];
  }
  return scene.view.class != null ? byCell(OF_CLASS) : [["Wrong predictions", queryOf(scene)]];
}

function loadExamples(scene) {
  if (!scene.view || !scene.evaluation.settings.examples) return null;
  const load = async ([title, query]) => ({ title, query, answer: await ask("examples", query) });
  return Promise.all(lists(scene).map(load));
}

function table(examples, { wallTime, isPast }) {
  const [first] = examples;
  const text = (name) => name !== null && html.bdi(shownName(name));
  const columns = [
    isPast && ["Predicted at", ({ prediction_time }) => moment(prediction_time, wallTime, true)],
    first.time !== null && ["Time", ({ time }) => moment(time, wallTime, true)],
    "actual" in first && ["Actual", ({ actual }) => text(actual)],
    "actual" in first && ["Predicted", ({ predicted }) => text(predicted)],
    first.score !== null && ["Score", ({ score }) => String(Number(score?.toPrecision(4)))],
    ...Object.keys(first.segments).map((name) => [html.bdi(name), (e) => text(e.segments[name])]),
  ].filter(Boolean);
  const row = (example) =>
    html.tr(
      { "data-key": example.id },
      html.th({ scope: "row" }, html.code(html.bdi(example.id))),
      columns.map(([, cell]) => html.td(cell(example))),
    );
  const headings = ["Id", ...columns.map(([title]) => title)];
  return html.table(
    html.thead(html.tr(headings.map((title) => html.th({ scope: "col" }, title)))),
    html.tbody(examples.map(row)),
  );
}

/** Says so whenever there are, or may be, more errors than were kept. */
function extent({ examples: { length }, total, limit }) {
  if (total === null) return length === limit && `The newest ${amount(length)}, and there may be more`;
  return length < total && `The newest ${amount(length)} of ${amount(total)}`;
}

function list({ title, query, answer }, showAll, scene) {
  const { examples } = answer;
  const href = apiAddress("examples", { ...query, format: "csv" });
  const shown = examples.slice(0, showAll ? Infinity : ROWS_AT_FIRST);
  return html.div(
    html.header(
      html.h3(title),
      html.span({ class: "hint extent" }, shown.length > 0 && extent(answer)),
      IS_LIVE && shown.length > 0 && html.a({ href, "aria-label": `${title} as CSV` }, "CSV"),
    ),
    shown.length
      ? html.div({ class: "cases", tabindex: 0, role: "group", "aria-label": title }, table(shown, scene))
      : html.p({ class: "hint" }, answer.total ? `None of the ${amount(answer.total)} was kept.` : "None."),
  );
}

const spelling = ({ model, version }) => (version ? `${model}@${version}` : model);
const rivalsOf = ({ evaluation, model, version }) =>
  evaluation.models.filter((each) => each.model !== model || each.version !== version);

/** The filters that could match nothing in this view, and that no control would show. */
function staleFilters(scene) {
  const { right_by: name } = scene.wanted;
  const isRival = rivalsOf(scene).some((each) => [each.model, spelling(each)].includes(name));
  return [...(isRival && IS_LIVE ? [] : ["right_by"]), ...(isOfConfusion(scene) ? [] : ["actual", "predicted"])];
}

function rivalPicker(scene) {
  const { right_by: chosen } = scene.wanted;
  // A link may name a model without its version.
  const rivals = [...new Set([...rivalsOf(scene).map(spelling), chosen].filter(Boolean))];
  const option = (value) =>
    html.option({ value, selected: value === chosen }, `those that ${value} got right`);
  return (
    IS_LIVE &&
    rivals.length > 0 &&
    html.label(
      "Show ",
      html.select({ id: "right-by" }, html.option({ value: "" }, "all"), rivals.map(option)),
    )
  );
}

function examplesCard(scene, loaded) {
  if (!scene.view) return null;
  if (!scene.evaluation.settings.examples) {
    const hint = ["Set ", html.code("examples"), " to see the ids of the cases that it got wrong."];
    const isWorthSaying = scene.view.segment != null && scene.view.task !== "multilabel";
    return isWorthSaying && [html.h2("Examples"), html.p({ class: "hint" }, hint)];
  }
  const found = loaded?.filter(({ answer }) => answer) ?? [];
  if (!found.length) return null;
  const showAll = scene.wanted.cases === "all";
  const { window } = found[0].answer;
  const period = scene.evaluation.time !== null && ` in ${window ? `the window ${window}` : "this period"}, newest first`;
  const keeping = ["Ids are kept only within the windows, or with ", html.code("keep_incident_examples"), ". "];
  return [
    html.h2("Examples"),
    html.p(
      { class: "hint" },
      ["The cases that it got wrong", period, ". "],
      !window && keeping,
      isOfConfusion(scene) && [
        html.a({ href: linkTo({ actual: null, predicted: null }) }, "Show every confusion"),
        ". ",
      ],
      rivalPicker(scene),
    ),
    html.div({ class: "lists" }, found.map((each) => list(each, showAll, scene))),
    found.some(({ answer }) => answer.examples.length > ROWS_AT_FIRST) &&
      html.button(
        { name: "cases", value: !showAll && "all", class: "action" },
        showAll ? "Show fewer" : "Show all",
      ),
  ];
}

export const panel = {
  id: "examples",
  class: "card",
  parameters: ["cases", "right_by", "class", "actual", "predicted"],
  stale: staleFilters,
  load: loadExamples,
  draw: examplesCard,
  on: { change: ({ target }) => choose({ right_by: target.value || null }) },
};
