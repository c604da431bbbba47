// What the charts share. Points are shares of a chart's width and height, from its lower left
// corner, so charts follow their box without being measured and text is never stretched.

import { html, patch, svg } from "./dom.js";
import { readable } from "./readout.js";

export function across(share) {
  return `${(100 * share).toFixed(2)}%`;
}

export function upward(share) {
  return across(1 - share);
}

function coordinates([x, y]) {
  return `${(1000 * x).toFixed(1)},${(1000 - 1000 * y).toFixed(1)}`;
}

/** A null among the points breaks them into runs: a gap is drawn as a gap. */
export function unbroken(points) {
  const runs = [[]];
  for (const point of points) point ? runs.at(-1).push(point) : runs.push([]);
  return runs.filter((run) => run.length);
}

/** One path through each run. A run of one point shows as a dot. */
export function trace(className, runs) {
  const isNew = (point, index, points) => point !== points[index - 1];
  const through = (run) => `M${run.map(coordinates).filter(isNew).join("L")}h0`;
  return svg.svg(
    { viewBox: "0 0 1000 1000", preserveAspectRatio: "none" },
    svg.path({ class: className, d: runs.map(through).join("") }),
  );
}

export function rule(className, [x1, y1], [x2, y2]) {
  const ends = { x1: across(x1), y1: upward(y1), x2: across(x2), y2: upward(y2) };
  return svg.line({ class: className, ...ends });
}

export function dot(className, [x, y], radius, ...children) {
  return svg.circle({ class: className, cx: across(x), cy: upward(y), r: radius }, children);
}

export function caption(className, [x, y], text, dx = 0, dy = 0) {
  return svg.text({ class: className, x: across(x), y: upward(y), dx, dy }, text);
}

function marker(point) {
  const [x] = point?.at ?? [];
  return point && [rule("guide", [x, 0], [x, 1]), dot("trial", point.at, 4.5)];
}

function showReading(element, point) {
  patch(element.querySelector(".marker"), marker(point));
  patch(element.querySelector(".readout"), point?.words());
}

/**
 * Ticks are pairs of a position and its text. With a `name`, its `points` can be read out. `period`
 * has the times at its two ends, between which a reader can drag.
 */
export function chart(options, ...marks) {
  const { kind, description, xTicks = [], yTicks = [], xTitle, yTitle, name, points, period } = options;
  const current = points?.length ? readable(name, points, showReading) : null;
  const reachable = points?.length && {
    "data-chart": name,
    tabindex: 0,
    role: "application",
    "aria-roledescription": "chart",
    "aria-label": `${description}. The arrow keys read its values.`,
  };
  return html.div(
    { class: `chart ${kind}`, "data-from": period?.[0], "data-to": period?.[1], ...reachable },
    svg.svg(
      { role: "img", "aria-label": description },
      svg.g(
        yTicks.map(([y, text]) => [
          rule("grid", [0, y], [1, y]),
          caption("end", [0, y], text, -8, 4),
        ]),
      ),
      svg.g(xTicks.map(([x, text]) => caption("middle", [x, 0], text, 0, 18))),
      xTitle && caption("middle title", [0.5, 0], xTitle, 0, 36),
      yTitle && caption("title", [0, 1], yTitle, -38, -14),
      svg.g(marks),
      svg.g({ class: "marker" }, marker(current)),
    ),
    html.p({ class: "readout", "aria-live": "polite" }, current?.words()),
  );
}

/** Entries are pairs of a swatch's class and its text. */
export function legend(...entries) {
  return html.p(
    { class: "legend" },
    entries.filter(Boolean).map(([kind, text]) => html.span(html.i({ class: kind }), text)),
  );
}
