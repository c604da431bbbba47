// The confusion matrix at the slider's threshold, and its ratios against production's.

import { PRODUCTION } from "./data.js";
import { html } from "./dom.js";
import { amount, decimal, percent } from "./format.js";
import { fScore } from "./thresholds.js";

const CELL_NAMES = { tp: "Caught", fn: "Missed", fp: "False alarms", tn: "Passed" };

// The same weights, added in another order, differ by about this share of their sum at most.
const ROUNDING = 1e-9;

function difference(after, before) {
  const isSame = Math.abs(after - before) <= ROUNDING * Math.max(Math.abs(after), Math.abs(before));
  return isSame ? 0 : after - before;
}

export function signed(change, show) {
  return `${change < 0 ? "−" : "+"}${show(Math.abs(change))}`;
}

export function matrixTable(production, trial, title = `Confusion matrix at ${trial.threshold}`) {
  const cell = (name) =>
    html.td(
      { class: name },
      html.span(`${CELL_NAMES[name]} `, html.abbr(name.toUpperCase())),
      html.strong(amount(trial[name])),
      " ",
      html.small(
        !production.isShort &&
          difference(trial[name], production[name]) !== 0 &&
          signed(trial[name] - production[name], amount),
      ),
    );
  const heading = (scope, text) => html.th({ scope }, html.span(text));
  return html.table(
    { class: "matrix", "aria-label": title },
    html.tr(html.td(), heading("col", "Not flagged"), heading("col", "Flagged")),
    html.tr(heading("row", "Positive"), cell("fn"), cell("tp")),
    html.tr(heading("row", "Negative"), cell("tn"), cell("fp")),
  );
}

/** `better` is the sign of a change for the better, or 0 where neither is. */
function measures({ betas, costs }) {
  const share = { show: percent, showChange: (change) => `${(100 * change).toFixed(1)} pt` };
  return [
    { title: "Recall", of: (matrix) => matrix.recall, better: 1, ...share },
    { title: "Precision", of: (matrix) => matrix.precision, better: 1, ...share },
    ...betas.map((beta) => ({
      title: `F${beta}`,
      of: (m) => fScore(m, beta),
      better: 1,
      show: decimal,
      showChange: (change) => change.toFixed(3),
    })),
    { title: "Share flagged", of: (matrix) => matrix.flagged, better: 0, ...share },
    costs && { title: "Cost", of: (matrix) => matrix.cost, better: -1, show: amount },
  ].filter(Boolean);
}

function ratioTable(settings, production, trial) {
  const row = ({ title, of, better, show, showChange = show }) => {
    const [before, after] = [of(production), of(trial)];
    const change = before === null || after === null || production.isShort ? 0 : difference(after, before);
    const tone = better * change > 0 ? "good" : better * change < 0 ? "bad" : "";
    return html.tr(
      html.th({ scope: "row" }, title),
      html.td(show(before)),
      html.td({ class: "tried" }, show(after)),
      html.td({ class: tone }, change !== 0 && signed(change, showChange)),
    );
  };
  const headings = ["Measure", PRODUCTION.title, `At ${trial.threshold}`, "Change"];
  return html.table(
    { class: "ratios", "aria-label": "Against the threshold in use" },
    html.thead(html.tr(headings.map((text) => html.th({ scope: "col" }, text)))),
    html.tbody(measures(settings).map(row)),
  );
}

export function comparison(settings, production, trial) {
  return [matrixTable(production, trial), ratioTable(settings, production, trial)];
}
