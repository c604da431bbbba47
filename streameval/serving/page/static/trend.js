// A rate or the volume by the time of the prediction, with what happened marked on it.

import { html, svg } from "./dom.js";
import { amount, calendarDay, calendarMonth, clockTime, dayAndTime, exactly, percent, plainPercent, zoneOffset } from "./format.js";
import { across, chart, legend, rule, trace, unbroken } from "./plot.js";

const DAY_S = 86400;
const MONTH_S = 30.44 * DAY_S;
const TICK_GAPS_S = [1, 5, 15, 30, 60, 120, 300, 900, 1800, 3600, 7200, 21600, 43200, DAY_S];
const TICK_GAPS_MONTHS = [1, 2, 3, 6, 12];
const MOST_TICKS = 5;
const MOST_REASONS = 2;
const COMPACT = new Intl.NumberFormat("en-US", { notation: "compact" });

const yearOf = (time) => new Date(1000 * (time - zoneOffset(time))).getUTCFullYear();

function monthTicks(first, last) {
  const least = (last - first) / MONTH_S / (MOST_TICKS - 1);
  const gap = TICK_GAPS_MONTHS.find((gap) => gap >= least) ?? 12 * Math.ceil(least / 12);
  const ticks = [];
  for (let month = 0, time = first; time <= last; month += gap) {
    const inUtc = Date.UTC(yearOf(first), month) / 1000;
    time = inUtc + zoneOffset(inUtc + zoneOffset(inUtc));
    if (time >= first) ticks.push([time, calendarMonth(time)]);
  }
  return ticks;
}

/** Days carry the year wherever it is not that of the tick before. */
function evenTicks(first, last) {
  const least = (last - first) / MOST_TICKS;
  const gap = TICK_GAPS_S.find((gap) => gap >= least) ?? DAY_S * Math.ceil(least / DAY_S);
  const zone = zoneOffset(last);
  const ticks = [];
  for (let time = Math.ceil((first - zone) / gap) * gap + zone; time <= last; time += gap) {
    // Noon, because a change to or from summer time can put midnight in the day before.
    const noon = time + DAY_S / 2;
    const withYear = !ticks.length || yearOf(noon) !== yearOf(noon - gap);
    ticks.push([time, gap >= DAY_S ? calendarDay(noon, withYear) : clockTime(time, gap < 60)]);
  }
  return ticks;
}

function timeTicks(first, last) {
  return (last - first > 3 * MONTH_S ? monthTicks : evenTicks)(first, last)
    .map(([time, text]) => [(time - first) / (last - first), text])
    .filter(([x]) => x < 0.97);
}

/** Round steps around the values, so that a live axis seldom moves. */
export function shareTicks(values, gaps = [0.05, 0.1, 0.2]) {
  const [low, high] = [Math.min(...values), Math.max(...values)];
  const gap = gaps.find((gap) => high - low <= 3.5 * gap) ?? 0.25;
  const top = Math.max(Math.ceil(high / gap - 1e-9), 2);
  const bottom = Math.min(Math.floor(low / gap + 1e-9), top - 2);
  return Array.from({ length: top - bottom + 1 }, (_, index) => (bottom + index) * gap);
}

/** Where times lie on a chart, and its points in words. A point stands in the middle of its span. */
function timeAxis({ start, time, marks }) {
  const [first, last] = [start[0], Math.max(time.at(-1), start[0] + 1)];
  const xOf = (instant) => Math.min(Math.max((instant - first) / (last - first), 0), 1);
  const moment = (instant) =>
    last - first > DAY_S ? dayAndTime(instant, { withYear: true }) : clockTime(instant);
  const marked = (i) => marks.findLast(({ from, to }) => from < time[i] && (to ?? from) >= start[i]);
  return {
    options: { period: [first, last], xTicks: timeTicks(first, last) },
    xOf,
    middle: (i) => xOf((start[i] + time[i]) / 2),
    words: (i, value) => [`${moment(start[i])} to ${moment(time[i])}`, value, marked(i)?.text].filter(Boolean).join(" · "),
  };
}

/** A shade over the part of a period that the chart covers. */
function shade(className, period, { xOf }) {
  const [left, right] = period.map(xOf);
  const box = { x: across(left), width: across(Math.max(right - left, 0.002)), height: "100%" };
  return right > left && svg.rect({ class: className, ...box });
}

function markings(marks, axis) {
  const line = ({ kind, from }) => rule(kind, [axis.xOf(from), 0], [axis.xOf(from), 1]);
  return svg.g(marks.map((mark) => (mark.to === null ? line(mark) : shade(mark.kind, [mark.from, mark.to], axis))));
}

function markLegend(marks) {
  const has = (wanted) => marks.some(({ kind }) => kind === wanted);
  const reasons = [...new Set(marks.filter(({ kind }) => kind === "excluded").map(({ text }) => text))];
  return [
    has("rollout") && ["rollout", "Rollout"],
    has("edit") && ["edit", "Edit"],
    ...(reasons.length > MOST_REASONS ? ["Excluded"] : reasons).map((text) => ["excluded", html.bdi(text)]),
  ];
}

/** The runs of consecutive points for which `holds` is true, as their places. */
function runsWhere(points, holds) {
  return unbroken(points.map((_, index) => holds(index) && { index })).map((run) => run.map(({ index }) => index));
}

/** `incidents` are pairs of a start and an end. */
export function trendChart(trend, metric, floor, incidents = []) {
  const { time, marks, [metric]: value, [`${metric}_lower`]: lower, [`${metric}_upper`]: upper } = trend;
  const runs = runsWhere(time, (i) => value[i] !== null);
  if (!runs.length) return null;

  const isFlagRate = metric === "flag_rate";
  const isSettled = (i) => isFlagRate || trend.settled[i];
  const expected = trend.expected[metric];
  const shares = [value, lower, upper, expected?.lower, expected?.upper, floor].flat();
  const gaps = isFlagRate ? [0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2] : undefined;
  const ticks = shareTicks(shares.filter((share) => share != null), gaps);
  const height = (share) => (share - ticks[0]) / (ticks.at(-1) - ticks[0]);
  const axis = timeAxis(trend);
  const pointOf = (shares) => (i) => [axis.middle(i), height(shares[i])];
  const line = (holds) => runsWhere(time, (i) => value[i] !== null && holds(i)).map((run) => run.map(pointOf(value)));
  const band = (low, high) =>
    runsWhere(time, (i) => low?.[i] != null).map((run) => [...run.map(pointOf(high)), ...run.map(pointOf(low)).reverse()]);
  const words = (i) =>
    percent(value[i]) +
    (isSettled(i) ? "" : " so far") +
    (lower?.[i] == null ? "" : ` (${percent(lower[i])} to ${percent(upper[i])})`);
  const shades = incidents.map((period) => shade("incident-period", period, axis)).filter(Boolean);
  const hasUnsettled = runs.flat().some((i) => !isSettled(i));
  return [
    chart(
      {
        kind: "trend",
        name: metric,
        points: runs.flat().map((i) => ({ at: pointOf(value)(i), words: () => axis.words(i, words(i)) })),
        description: `${metric.replace("_", " ")} over time, from ${words(runs[0][0])} to ${words(runs.at(-1).at(-1))}`,
        yTicks: ticks.map((share) => [height(share), plainPercent(share)]),
        ...axis.options,
      },
      svg.g(shades),
      markings(marks, axis),
      trace("expected", band(expected?.lower, expected?.upper)),
      trace("band", band(lower, upper)),
      floor !== null && rule("floor", [0, height(floor)], [1, height(floor)]),
      trace("line", line(isSettled)),
      trace("unsettled", line((i) => !isSettled(i) || (i + 1 < time.length && !isSettled(i + 1)))),
    ),
    legend(
      ["line", `Rolling ${exactly(trend.span_seconds)}`],
      hasUnsettled && ["unsettled", "Labels still coming"],
      lower?.some((share) => share !== null) && ["band", "95% interval"],
      expected && ["expected", "Expected"],
      floor !== null && ["floor", "Floor"],
      shades.length > 0 && ["incident-period", "Incident"],
      ...markLegend(marks),
    ),
  ];
}

export function volumeChart(trend) {
  const { start, time, predictions, span_seconds: span, marks } = trend;
  if (!predictions.some(Boolean)) return null;
  // A point at either end may be shorter than the others, and must not look like a fall.
  const pace = predictions.map((count, i) => (count * span) / Math.max(time[i] - start[i], span / 4));
  const unit = 10 ** Math.floor(Math.log10(Math.max(...pace) / 4));
  const gap = unit * [1, 2, 5, 10].find((factor) => 4 * factor * unit >= Math.max(...pace));
  const top = gap * Math.ceil(Math.max(...pace) / gap);
  const axis = timeAxis(trend);
  const at = pace.map((each, i) => [axis.middle(i), each / top]);
  return [
    chart(
      {
        kind: "trend",
        name: "volume",
        points: at.map((point, i) => ({ at: point, words: () => axis.words(i, amount(predictions[i])) })),
        description: `predictions over time, from ${amount(predictions[0])} to ${amount(predictions.at(-1))}`,
        yTicks: Array.from({ length: Math.round(top / gap) + 1 }, (_, n) => [(n * gap) / top, COMPACT.format(n * gap)]),
        ...axis.options,
      },
      markings(marks, axis),
      trace("line", [at]),
    ),
    legend(...markLegend(marks)),
  ];
}
