// The top of an incident's page: what happened, what it added to the errors, and where.

import { html } from "./dom.js";
import { DASH, amount, percent } from "./format.js";
import { course } from "./incidents.js";
import { figure } from "./money.js";
import { segmentLink } from "./narrowing.js";

const WORST_VALUES = 6;

const rounded = (number) => (number == null ? DASH : amount(Math.round(number) + 0));

function extraFigures({ extra, production, money }) {
  const of = (number) => number != null && `of ${amount(number)} in all`;
  const shown = [
    ["Extra misses", extra.misses, of(production?.fn)],
    ["Extra amount missed", extra.amount_missed, of(money?.amount_confusion?.fn)],
    ["Extra false alarms", extra.false_alarms, of(production?.fp)],
    ["Extra cost", extra.cost, of(money?.cost)],
  ];
  return html.dl(shown.map(([title, number, note]) => number != null && figure(title, rounded(number), note)));
}

function worstValues(scene, segment) {
  const extra = segment.extra_misses;
  const rows = [...segment.value.keys()].filter((row) => segment.recall[row] !== null);
  rows.sort((a, b) => (extra ? extra[b] - extra[a] : segment.recall[a] - segment.recall[b]));
  const columns = [
    ["Recall", "recall", percent],
    ["Usual", "usual_recall", percent],
    ["Misses", "fn", amount],
    ["Extra misses", "extra_misses", rounded],
    ["Amount missed", "amount_missed", amount],
    ["Extra amount", "extra_amount_missed", rounded],
  ].filter(([, key]) => segment[key]);
  const line = (row) =>
    html.tr(
      { "data-key": segment.value[row] },
      html.th({ scope: "row" }, segmentLink(scene, segment.name, segment.value[row])),
      columns.map(([, key, show]) => html.td(show(segment[key][row]))),
    );
  const headings = [["Worst of ", html.bdi(segment.name)], ...columns.map(([title]) => title)];
  return html.div(
    { class: "scrolling", tabindex: 0, role: "group", "aria-label": `Worst of ${segment.name}` },
    html.table(
      { class: "ratios" },
      html.thead(html.tr(headings.map((title) => html.th({ scope: "col" }, title)))),
      html.tbody(rows.slice(0, WORST_VALUES).map(line)),
    ),
  );
}

function postMortem(scene) {
  const { incident, view } = scene;
  const [tone, state] = incident.resolved_at === null ? ["bad", "Open incident"] : ["", "Ended incident"];
  return [
    html.p(html.span({ class: `badge ${tone}` }, `${state}, ${incident.severity}`)),
    html.h2(html.bdi(incident.message)),
    html.p({ class: "hint" }, course(incident, scene)),
    !view && html.p("The timeline has no counts of its period."),
    view?.extra && extraFigures(view),
    view?.segments.filter(({ value }) => value.length > 1).map((segment) => worstValues(scene, segment)),
  ];
}

export const panel = { id: "post-mortem", class: "card", draw: (scene) => scene.incident && postMortem(scene) };
