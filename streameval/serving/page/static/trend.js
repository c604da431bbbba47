// Recall or precision over the window's steps, with its confidence band.

import { svg } from "./dom.js";
import { calendarDay, calendarMonth, clockTime, dayAndTime, exactly, percent, plainPercent, zoneOffset } from "./format.js";
import { across, chart, legend, rule, trace, unbroken } from "./plot.js";

const DAY_S = 86400;
const MONTH_S = 30.44 * DAY_S;
const TICK_GAPS_S = [1, 5, 15, 30, 60, 120, 300, 900, 1800, 3600, 7200, 21600, 43200, DAY_S];
const TICK_GAPS_MONTHS = [1, 2, 3, 6, 12];
const MOST_TICKS = 5;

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
export function shareTicks(values) {
  const [low, high] = [Math.min(...values), Math.max(...values)];
  const gap = [0.05, 0.1, 0.2].find((gap) => high - low <= 3.5 * gap) ?? 0.25;
  const top = Math.max(Math.ceil(high / gap - 1e-9), 2);
  const bottom = Math.min(Math.floor(low / gap + 1e-9), top - 2);
  return Array.from({ length: top - bottom + 1 }, (_, index) => (bottom + index) * gap);
}

/** A shade over the part of a period that the chart covers. */
function shade([start, end], first, last) {
  const [left, right] = [start, end].map((time) =>
    Math.min(Math.max((time - first) / (last - first), 0), 1),
  );
  const box = { x: across(left), width: across(right - left), height: "100%" };
  return right > left && svg.rect({ class: "incident-period", ...box });
}

/** `incidents` are pairs of a start and an end. */
export function trendChart(trend, metric, floor, incidents = []) {
  const { time, [metric]: value, [`${metric}_lower`]: lower, [`${metric}_upper`]: upper } = trend;
  const known = value.map((share, index) => (share === null ? null : { index }));
  const runs = unbroken(known).map((run) => run.map(({ index }) => index));
  if (!runs.length) return null;

  const ticks = shareTicks([...lower, ...upper, floor].filter((share) => share !== null));
  const height = (share) => (share - ticks[0]) / (ticks.at(-1) - ticks[0]);
  const [first, last] = [time[0], time.at(-1)];
  const pointOf = (shares) => (i) => [(time[i] - first) / (last - first), height(shares[i])];
  const moment = (i) =>
    last - first > DAY_S ? dayAndTime(time[i], { withYear: true }) : clockTime(time[i]);
  const words = (i) => `${percent(value[i])} (${percent(lower[i])} to ${percent(upper[i])})`;
  const outline = (run) => [...run.map(pointOf(upper)), ...run.map(pointOf(lower)).reverse()];
  const shades = incidents.map((period) => shade(period, first, last)).filter(Boolean);
  return [
    chart(
      {
        kind: "trend",
        name: metric,
        points: runs
          .flat()
          .map((i) => ({ at: pointOf(value)(i), words: () => `${moment(i)} · ${words(i)}` })),
        description: `${metric} over time, from ${words(runs[0][0])} to ${words(runs.at(-1).at(-1))}`,
        xTicks: timeTicks(first, last),
        yTicks: ticks.map((share) => [height(share), plainPercent(share)]),
      },
      svg.g(shades),
      trace("band", runs.map(outline)),
      floor !== null && rule("floor", [0, height(floor)], [1, height(floor)]),
      trace(
        "line",
        runs.map((run) => run.map(pointOf(value))),
      ),
    ),
    legend(
      ["line", `Rolling ${exactly(trend.span_seconds)}`],
      ["band", "95% interval"],
      floor !== null && ["floor", "Floor"],
      shades.length > 0 && ["incident-period", "Incident"],
    ),
  ];
}
