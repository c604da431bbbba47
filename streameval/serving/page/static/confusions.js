// Which classes are taken for which: the confusion matrix as a heat map, and its largest errors.

import { classLink } from "./classes.js";
import { byId, html, patch } from "./dom.js";
import { examplesLink } from "./examples.js";
import { amount, outcomesNoun, percent, shownName } from "./format.js";

const SHADES = 8;
// Past this many columns, the cells are as small as their numbers allow.
const MOST_ROOMY = 14;
// Names stay level while they fit, in so many letters for each column and for all.
const LETTERS_IN_A_COLUMN = 3;
const LETTERS_IN_ALL = 28;
// A longer name would have to be cut, often before it differs. Its row's number stands for it.
const LETTERS_UPRIGHT = 16;
const SCALES = { rows: "By row", counts: "Counts" };
const COMPACT = new Intl.NumberFormat("en-US", { notation: "compact" });

// The cell that was last pointed at or touched: its view, and the names of its row and column.
let picked = null;

/** On a square-root scale, so that a rare confusion still shows beside a full diagonal. */
function shade(share) {
  return `shade${Math.ceil(SHADES * Math.sqrt(Math.min(share, 1)))}`;
}

function briefPercent(share) {
  if (share < 0.01) return "<1";
  return share < 1 && share > 0.99 ? ">99" : String(Math.round(100 * share));
}

function namesOf({ classes, rest }) {
  return [...classes.map(shownName), ...(rest ? [`(${amount(rest)} more)`] : [])];
}

const sum = (weights) => weights.reduce((total, weight) => total + weight);

function cellWords(matrix, actual, predicted) {
  const [names, row] = [namesOf(matrix), matrix.weights[actual]];
  const share = row[predicted] ? `, ${percent(row[predicted] / sum(row))} of the row` : "";
  return `${names[actual]} → ${names[predicted]}: ${amount(row[predicted])}${share}`;
}

function pickedWords({ confusion_matrix: matrix }) {
  const places = picked?.map((name) => namesOf(matrix).indexOf(name));
  if (!places || places.includes(-1)) return "Point at a cell, or touch it, to read it.";
  return cellWords(matrix, ...places);
}

function pickCell({ target }, { view }) {
  const cell = target.closest(".heat tbody td");
  if (!cell) return;
  const names = namesOf(view.confusion_matrix);
  picked = [names[cell.parentNode.sectionRowIndex], names[cell.cellIndex - 1]];
  patch(byId("picked-cell"), pickedWords(view));
}

/** Sample shades, each with the number that gives it. */
function colourKey(scale, largest) {
  const sample = (kind) => (share) =>
    html.span(
      { class: `swatch ${kind} ${shade(share)}` },
      scale === "rows" ? briefPercent(share) : COMPACT.format(share * largest),
    );
  const shades = (kind, title) => html.p(title, [0.01, 0.1, 0.5, 1].map(sample(kind)));
  return html.div({ class: "heat-key hint" }, shades("right", "Right"), shades("wrong", "Wrong"));
}

function heatMap(scene, scale) {
  const matrix = scene.view.confusion_matrix;
  const { classes, weights } = matrix;
  const names = namesOf(matrix);
  const largest = Math.max(...weights.slice(0, classes.length).flat());
  const cell = (actual, total) => (weight, predicted) => {
    if (!weight) return html.td({ class: actual === predicted && "diagonal" });
    const isRest = actual === classes.length && actual === predicted;
    const kind = isRest ? "mixed" : actual === predicted ? "right" : "wrong";
    const share = weight / total;
    return html.td(
      {
        class: `${kind} ${shade(scale === "rows" ? share : weight / largest)}`,
        title: cellWords(matrix, actual, predicted),
      },
      scale === "rows" ? briefPercent(share) : COMPACT.format(weight),
    );
  };
  const longest = Math.max(...names.map(({ length }) => length));
  const isNumbered = longest > LETTERS_UPRIGHT;
  const line = (row, actual) =>
    html.tr(
      { "data-key": names[actual] },
      html.th(
        { scope: "row", "data-number": isNumbered && actual + 1 },
        actual < classes.length ? classLink(scene, classes[actual]) : names[actual],
      ),
      row.map(cell(actual, sum(row))),
    );
  const heading = (name, place) =>
    html.th({ scope: "col", title: name }, html.span(isNumbered ? String(place + 1) : html.bdi(name)));
  const room = Math.max(LETTERS_IN_A_COLUMN, LETTERS_IN_ALL / names.length);
  const looks = [names.length > MOST_ROOMY && "dense", isNumbered ? "numbered" : longest > room && "upright"];
  return [
    html.div(
      { class: "scrolling", tabindex: 0, role: "group", "aria-label": "Confusion matrix" },
      html.table(
        { class: ["heat", ...looks].filter(Boolean).join(" ") },
        html.thead(html.tr(html.td(), names.map(heading))),
        html.tbody(weights.map(line)),
      ),
    ),
    html.p({ id: "picked-cell", class: "hint" }, pickedWords(scene.view)),
    colourKey(scale, largest),
  ];
}

function matrixCard(scene) {
  const scale = scene.wanted.scale === "counts" ? "counts" : "rows";
  const { classes, rest } = scene.view.confusion_matrix;
  const choice = ([value, title]) =>
    html.label(
      html.input({ type: "radio", name: "scale", value, checked: value === scale }),
      html.span(title),
    );
  return html.section(
    { id: "heat-map", class: "card" },
    html.header(
      html.div(
        html.h2("Confusion matrix"),
        html.p(
          { class: "hint" },
          "Rows are the actual class, and columns the predicted one.",
          scale === "rows" ? " In percent of each row." : ` In ${outcomesNoun(scene.evaluation.settings)}.`,
          rest > 0 && ` The ${classes.length} classes of the commonest confusions are shown.`,
        ),
      ),
      html.div(
        { class: "switch", role: "radiogroup", "aria-label": "Scale" },
        Object.entries(SCALES).map(choice),
      ),
    ),
    heatMap(scene, scale),
  );
}

function commonestCard(scene) {
  const { confusions } = scene.view;
  const line = ({ actual, predicted, weight, share }) =>
    html.tr(
      { "data-key": JSON.stringify([actual, predicted]) },
      html.th(
        { scope: "row" },
        [classLink(scene, actual), " → ", classLink(scene, predicted), " "],
        examplesLink(scene, { actual, predicted }),
      ),
      html.td(amount(weight)),
      html.td(percent(share)),
    );
  const titles = ["Actual → predicted", scene.evaluation.settings.weighted ? "Weight" : "Outcomes", "Of actual"];
  return html.section(
    { id: "commonest", class: "card" },
    html.h2("Commonest confusions"),
    confusions.length
      ? html.table(
          { class: "ratios" },
          html.thead(html.tr(titles.map((title) => html.th({ scope: "col" }, title)))),
          html.tbody(confusions.map(line)),
        )
      : html.p({ class: "hint" }, "None."),
  );
}

export const panel = {
  id: "confusions",
  class: "row",
  parameters: ["scale"],
  draw: (scene) =>
    (scene.view?.overall ?? scene.view?.production)?.outcomes > 0 && [
      scene.view.confusion_matrix && matrixCard(scene),
      scene.view.confusions && commonestCard(scene),
    ],
  on: {
    pointerover: pickCell,
    click: ({ target }) => target.closest(".to-examples") && byId("examples").scrollIntoView(),
  },
};
