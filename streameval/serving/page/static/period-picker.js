// Choosing a past period: by a preset, by its dates, or by dragging on a chart.

import { choose } from "./address.js";
import { byId, html } from "./dom.js";
import { zoneOffset } from "./format.js";
import { instantText } from "./steps.js";

const DAY_S = 86400;
const LAST_DAYS = { "Last 24 hours": 1, "Last 7 days": 7, "Last 30 days": 30, "Last 90 days": 90 };
const LEAST_DRAG_PX = 8;

/** The choices that show a period of the same model. Either end may be left open. */
export function periodChoices({ view, wanted }, from, to) {
  const { model, version, segment, segment_value, class: name } = view ?? {};
  const [start, end] = [from, to].map((time) => (time == null ? null : instantText(Math.round(time))));
  return {
    ...(wanted.incident != null && { model, version, segment, segment_value, class: name }),
    ...{ from: start, to: end, window: null, incident: null, threshold: null },
  };
}

/** By title, the start and the end. Months and quarters are in UTC, as the timeline's days are. */
function presets({ from, to }) {
  const now = new Date(1000 * (to - 1));
  const [year, month] = [now.getUTCFullYear(), now.getUTCMonth()];
  const months = (first, count) => [first, first + count].map((each) => Date.UTC(year, each) / 1000);
  const all = [
    ...Object.entries(LAST_DAYS).map(([title, days]) => [title, [to - days * DAY_S, null]]),
    ["Last month", months(month - 1, 1)],
    ["Last quarter", months(month - (month % 3) - 3, 3)],
  ];
  const isHeld = ([, [start, end]]) => (end ?? start) > from;
  return new Map([...all.filter(isHeld), ["Whole timeline", [from, null]]]);
}

const fieldText = (time) => new Date(1000 * (time - zoneOffset(time))).toISOString().slice(0, 16);

function fieldTime(id) {
  const time = byId(id).valueAsNumber / 1000;
  return Number.isNaN(time) ? null : time + zoneOffset(time + zoneOffset(time));
}

function dateField(id, title, time) {
  return html.label(
    { class: "picker" },
    html.span(title),
    html.input({ id, type: "datetime-local", value: fieldText(time) }),
  );
}

function picker(scene) {
  const { evaluation, view, isPast, wanted } = scene;
  const { from, to } = view?.period ?? evaluation.timeline;
  const isWhole = from === evaluation.timeline.from && to === evaluation.timeline.to;
  const current = !isPast ? "Choose…" : wanted.incident ? "This incident" : isWhole ? "Everything" : "These dates";
  return [
    html.label(
      { class: "picker" },
      html.span("Past period"),
      html.select(
        { id: "preset", "aria-label": "Past period" },
        html.option({ value: "", selected: true }, current),
        [...presets(evaluation.timeline).keys()].map((title) => html.option(title)),
      ),
    ),
    isPast && [
      dateField("period-from", "From", from),
      dateField("period-to", "To", Math.ceil(to / 60) * 60),
      html.button({ id: "show-period", class: "action" }, "Show"),
    ],
    html.span({ class: "hint by-mouse" }, "Or drag across a chart."),
  ];
}

function showDates(scene) {
  choose(periodChoices(scene, fieldTime("period-from") ?? scene.evaluation.timeline.from, fieldTime("period-to")));
}

/** The handlers of a panel whose charts have a time axis. A finger reads values, and does not drag. */
export const DRAGGING = {
  pointerdown(event, scene) {
    const chart = event.target.closest("[data-from]");
    if (!chart || event.pointerType === "touch" || event.button !== 0) return;
    const box = chart.querySelector("svg").getBoundingClientRect();
    const [from, to] = [chart.dataset.from, chart.dataset.to].map(Number);
    const sides = ({ clientX }) =>
      [event.clientX, clientX].map((x) => Math.min(Math.max(x, box.left), box.right)).sort((a, b) => a - b);
    // It is outside the panels, so that a refresh leaves it alone.
    const shade = document.body.appendChild(html.div({ class: "dragged" }));
    const listening = new AbortController();
    const listen = (type, handler) => addEventListener(type, handler, { signal: listening.signal });
    const stop = () => [shade.remove(), listening.abort()];
    listen("pointermove", (move) => {
      const [left, right] = sides(move);
      const place = { left, width: right - left, top: box.top, height: box.height };
      for (const [key, pixels] of Object.entries(place)) shade.style[key] = `${pixels}px`;
    });
    listen("pointerup", (release) => {
      const [left, right] = sides(release);
      const timeAt = (x) => from + ((x - box.left) / box.width) * (to - from);
      stop();
      if (right - left >= LEAST_DRAG_PX) choose(periodChoices(scene, timeAt(left), Math.ceil(timeAt(right))));
    });
    listen("pointercancel", stop);
    listen("keydown", ({ key }) => key === "Escape" && stop());
  },
};

export const panel = {
  id: "period-picker",
  draw: (scene) => scene.evaluation.timeline && picker(scene),
  on: {
    change({ target }, scene) {
      const period = target.id === "preset" && presets(scene.evaluation.timeline).get(target.value);
      if (period) choose(periodChoices(scene, ...period));
    },
    click: ({ target }, scene) => target.id === "show-period" && showDates(scene),
    keydown: ({ target, key }, scene) => key === "Enter" && target.type === "datetime-local" && showDates(scene),
  },
};
