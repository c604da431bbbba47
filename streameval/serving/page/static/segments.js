// Each segment's values from worst to best, at the production threshold.

import { PRODUCTION } from "./data.js";
import { html, svg } from "./dom.js";
import { amount, percent } from "./format.js";
import { covered } from "./history.js";
import { hasPage, segmentLink } from "./narrowing.js";
import { dot, legend, rule } from "./plot.js";

const ROWS_AT_FIRST = 8;
const WIDEST_TELLING_INTERVAL = 0.5;
const NEARLY_WHOLE = 0.99;
export const RANKINGS = { recall: "Recall", precision: "Precision" };

function intervalBar(segment, row, metric, overall) {
  const [share, lower, upper] = ["", "_lower", "_upper"].map((end) => segment[metric + end][row]);
  const words = `95% interval ${percent(lower)} to ${percent(upper)}`;
  return (
    lower !== null &&
    svg.svg(
      { class: "interval", role: "img" },
      svg.title(words),
      rule("grid", [0, 0.5], [1, 0.5]),
      rule("floor", [overall, 0], [overall, 1]),
      rule("spread", [lower, 0.5], [upper, 0.5]),
      dot("point", [share, 0.5], 4),
    )
  );
}

/**
 * By the top of the interval: the best that a value may really be. So one or two unlucky outcomes
 * do not lead, and no value is clearly worse than one above it.
 */
export function worstFirst(segment, metric) {
  const [share, upper] = [segment[metric], segment[`${metric}_upper`]];
  const rank = (row) => (share[row] === null ? 2 : (upper[row] ?? share[row]));
  return [...share.keys()].sort((a, b) => rank(a) - rank(b) || share[a] - share[b]);
}

function ratioCell(segment, row, metric, isRanked) {
  const [lower, upper] = ["lower", "upper"].map((end) => segment[`${metric}_${end}`][row]);
  return html.td(
    { class: isRanked && "tried" },
    percent(segment[metric][row]),
    isRanked &&
      lower !== null &&
      html.small(` ${Math.floor(100 * lower)}–${Math.ceil(100 * upper - 1e-9)}%`),
  );
}

/** Some rows of a segment's values, or of the classes. `parameter` holds what they are ranked by. */
export function rankingTable(parts, rows, { title, nameOf, counts, overall, rankBy, parameter }) {
  const isVague = (row) =>
    parts[`${rankBy}_upper`][row] - parts[`${rankBy}_lower`][row] > WIDEST_TELLING_INTERVAL;
  const heading = ([metric, words]) =>
    html.th(
      { scope: "col", "aria-sort": metric === rankBy && "ascending" },
      html.button({ name: parameter, value: metric }, words),
    );
  const line = (row) =>
    html.tr(
      { class: isVague(row) && "vague", "data-key": (parts.value ?? parts.name)[row] },
      html.th({ scope: "row" }, nameOf(row)),
      html.td({ class: "wide" }, intervalBar(parts, row, rankBy, overall)),
      Object.keys(RANKINGS).map((metric) => ratioCell(parts, row, metric, metric === rankBy)),
      html.td(amount(counts[1][row])),
    );
  return html.table(
    { class: "ranking", "data-key": parts.value && parts.name },
    html.thead(
      html.tr(
        html.th({ scope: "col" }, title),
        html.td({ class: "wide" }),
        Object.entries(RANKINGS).map(heading),
        html.th({ scope: "col" }, counts[0]),
      ),
    ),
    html.tbody(rows.map(line)),
  );
}

function segmentTable(segment, overall, { rankBy, showAll, scene }) {
  const rows = worstFirst(segment, rankBy).slice(0, showAll ? Infinity : ROWS_AT_FIRST);
  return rankingTable(segment, rows, {
    title: html.bdi(segment.name),
    nameOf: (row) => segmentLink(scene, segment.name, segment.value[row]),
    counts: ["Outcomes", segment.outcomes],
    overall,
    rankBy,
    parameter: "rank",
  });
}

function shortNote({ name, fill_ratio }, { period }) {
  return html.p(
    { class: "hint bad" },
    "Since an edit of the configuration, the counts by ",
    html.bdi(name),
    ` cover ${covered(fill_ratio, period ? "period" : "window")}.`,
  );
}

function segmentTables(scene) {
  const { view, wanted } = scene;
  const segments = view?.segments?.filter(({ value }) => value.length) ?? [];
  const whole = view?.production ?? view?.overall;
  // An incident of one segment value or class lists the whole model's values at its top.
  if (!segments.length || !whole?.outcomes || (view.segment ?? (view.period && view.class)) != null) return [];
  const isMicro = Boolean(view.overall && view.period);
  const rankBy = wanted.rank === "precision" ? "precision" : "recall";
  const showAll = wanted.values === "all";
  const choices = { rankBy, showAll, scene };
  const someUndefined = segments.some(({ recall, precision }) =>
    [...recall, ...precision].includes(null),
  );
  return [
    html.h2("Segments, worst first"),
    html.p(
      { class: "hint" },
      view.overall ? `${isMicro ? "Micro" : "Macro"} averages.` : `As ${PRODUCTION.place}.`,
      " Ordered by the top of the interval, so that a few unlucky outcomes do not lead.",
      someUndefined &&
        " A dash is undefined: no positives for recall, nothing flagged for precision.",
      segments.some(({ name, value }) => value.some((each) => !hasPage(scene, name, each))) &&
        " To stay small, this report has a page only for the values with a link.",
    ),
    segments.map((segment) => [
      segmentTable(segment, (isMicro ? whole.micro : whole)[rankBy], choices),
      segment.fill_ratio < NEARLY_WHOLE && shortNote(segment, view),
    ]),
    legend(["point", RANKINGS[rankBy]], ["band", "95% interval"], ["floor upright", "Overall"]),
    segments.some(({ value }) => value.length > ROWS_AT_FIRST) &&
      html.button(
        { name: "values", value: !showAll && "all", class: "action" },
        showAll ? "Show the worst only" : "Show all values",
      ),
  ];
}

export const panel = {
  id: "segments",
  class: "card",
  place: "details",
  parameters: ["rank", "values"],
  draw: segmentTables,
};
