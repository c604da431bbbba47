// What needs no labels, over a period or the whole timeline: the flag rate, and the volume.

import { html } from "./dom.js";
import { exactly, moment } from "./format.js";
import { incidentPeriods } from "./incidents.js";
import { DRAGGING } from "./period-picker.js";
import { trendChart, volumeChart } from "./trend.js";

export const isLong = ({ view, window }) => view?.trend && (view.period != null || window.seconds === null);

function card(id, title, meaning, ...content) {
  return html.section({ id, class: "card quality" }, html.h2(title), html.p({ class: "hint" }, meaning), content);
}

function markList({ view, wallTime }) {
  const { marks } = view.trend;
  const item = ({ from, to, text }) =>
    html.li(moment(from, wallTime), to !== null && ` to ${moment(to, wallTime)}`, ": ", html.bdi(text));
  return (
    marks.length > 0 &&
    html.details({ class: "hint marks" }, html.summary(`What is marked (${marks.length})`), html.ul(marks.map(item)))
  );
}

function charts(scene) {
  const { trend } = scene.view;
  const flagRate = trendChart(trend, "flag_rate", null, incidentPeriods(scene, "flag_rate"));
  const volume = volumeChart(trend);
  const span = exactly(trend.span_seconds).replace(/^1 /, "");
  return [
    flagRate && card("flag-rate", "Flag rate", "Of all predictions, the share that it flagged", flagRate),
    volume && card("volume", "Volume", `Predictions per ${span}, labelled or not`, volume, markList(scene)),
  ];
}

export const panel = { id: "long-view", class: "row", draw: (scene) => isLong(scene) && charts(scene), on: DRAGGING };
