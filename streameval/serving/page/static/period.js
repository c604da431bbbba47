// A past period's matrix, beside the period before it or, for an incident, the usual one.

import { linkTo } from "./address.js";
import { matrixTable, signed } from "./comparison.js";
import { html } from "./dom.js";
import { DASH, amount, percent, stretch } from "./format.js";

const share = (part, whole) => (part != null && whole > 0 ? part / whole : null);
const ratesOf = (figures) => figures.production ?? figures.overall;

function measures({ view }) {
  const points = { show: percent, showChange: (change) => `${(100 * change).toFixed(1)} pt` };
  // An incident and its usual period differ in length, so their totals are not to be compared.
  const totals = { show: amount, isTotal: true };
  const average = view.overall ? (view.segment == null ? "Macro " : "Micro ") : "";
  const titled = (rate) => (average ? average + rate.toLowerCase() : rate);
  const amounts = view.money?.amount_confusion;
  return [
    { title: titled("Recall"), of: (each) => ratesOf(each).recall, better: 1, ...points },
    { title: titled("Precision"), of: (each) => ratesOf(each).precision, better: 1, ...points },
    view.task === "multiclass" &&
      view.overall && { title: "Accuracy", of: (each) => each.overall.accuracy, better: 1, ...points },
    view.period.flagged !== null && {
      title: "Flag rate",
      of: ({ period }) => share(period.flagged, period.predictions),
      ...points,
    },
    amounts && { title: "Recall by amount", of: ({ money }) => money.amount_recall, better: 1, ...points },
    view.period.predictions !== null && { title: "Predictions", of: ({ period }) => period.predictions, ...totals },
    { title: "Outcomes", of: (each) => ratesOf(each).outcomes, ...totals },
    amounts && { title: "Amount missed", of: ({ money }) => money.amount_confusion.fn, better: -1, ...totals },
    view.money?.cost != null && { title: "Cost", of: ({ money }) => money.cost, better: -1, ...totals },
  ].filter(Boolean);
}

function besideTable(scene) {
  const { view } = scene;
  const isIncident = view.id != null;
  const row = ({ title, of, better = 0, show, showChange = show, isTotal }) => {
    const [before, now] = [view.before ? of(view.before) : null, of(view)];
    const change = before === null || now === null || (isTotal && isIncident) ? 0 : now - before;
    // Until the labels are in, a change is no verdict.
    const gain = view.period.settled ? better * change : 0;
    return html.tr(
      html.th({ scope: "row" }, title),
      html.td(before === null ? DASH : show(before)),
      html.td({ class: "tried" }, now === null ? DASH : show(now)),
      html.td({ class: gain > 0 ? "good" : gain < 0 && "bad" }, change !== 0 && signed(change, showChange)),
    );
  };
  const own = (isIncident ? "During" : "This period") + (view.period.settled ? "" : ", so far");
  const headings = ["Measure", isIncident ? "Usual" : "Before", own, "Change"];
  return html.table(
    { class: "ratios", "aria-label": "Against the period before" },
    html.thead(html.tr(headings.map((text) => html.th({ scope: "col" }, text)))),
    html.tbody(measures(scene).map(row)),
  );
}

function beforeWords({ id, before, version }) {
  if (!before) return "The timeline holds nothing before it to compare with.";
  const { from, to } = before.period;
  if (id == null) return `“Before” is ${stretch(from, to)}.`;
  const whose = before.version === version ? "" : ", over all of the model’s versions";
  return `“Usual” is ${stretch(from, to)}${whose}, less any incidents and excluded periods.`;
}

function periodCard(scene) {
  const { view, evaluation } = scene;
  const [{ name: window }] = evaluation.windows;
  const hasVersion = evaluation.models.some(({ version }) => version === view.version);
  const choices = { from: null, to: null, incident: null, window, ...(!hasVersion && { version: null }) };
  return [
    html.div(
      html.h2(view.id == null ? "Against the period before" : "Against the usual"),
      html.p({ class: "hint" }, beforeWords(view)),
      besideTable(scene),
    ),
    html.div(
      view.production && matrixTable(view.production, view.production, "Confusion matrix"),
      html.p(
        { class: "hint" },
        "The timeline keeps no scores, so the threshold slider, the curves and the estimates are only in ",
        html.a({ href: linkTo(choices) }, "the windows"),
        ".",
      ),
    ),
  ];
}

export const panel = {
  id: "period",
  class: "card",
  draw: (scene) => scene.view?.period && periodCard(scene),
};
