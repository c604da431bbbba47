// Numbers and times as text. An undefined number is null, and shows as a dash, never as 0.

export const DASH = "–";

const WHOLE = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });
const BRIEF = new Intl.NumberFormat("en-US", { maximumSignificantDigits: 3 });
const UNITS = [
  ["day", 86400],
  ["hour", 3600],
  ["minute", 60],
  ["second", 1],
];

/** Rounding never claims none or all. */
export function percent(share) {
  if (share == null) return DASH;
  if (share > 0 && share < 0.001) return `${BRIEF.format(100 * share)}%`;
  if (share < 1 && share > 0.999) return ">99.9%";
  return `${(100 * share).toFixed(share === 0 || share === 1 ? 0 : 1)}%`;
}

/** Rounded down, so that a share that reads as meeting a target does meet it. */
export function percentAtLeast(share) {
  return share === 1 ? "100%" : `${(Math.floor(1e4 * share + 1e-9) / 100).toFixed(2)}%`;
}

/** For ticks and configured floors, which are round already. */
export function plainPercent(share) {
  return `${Number((100 * share).toPrecision(10))}%`;
}

export function decimal(number) {
  if (number == null) return DASH;
  return number !== 0 && Math.abs(number) < 0.01 ? number.toPrecision(2) : number.toFixed(3);
}

/** A count, or a sum of weights. */
export function amount(number) {
  return (Math.abs(number) < 100 ? BRIEF : WHOLE).format(number);
}

export function counted(number, noun) {
  return `${amount(number)} ${noun}${number === 1 ? "" : "s"}`;
}

/** A sum of weights is not a number of outcomes, and must not be called one. */
export function outcomesNoun({ weighted }) {
  return weighted ? "weighted outcomes" : "outcomes";
}

/** A measured length of time, rounded. */
export function roughly(seconds) {
  if (seconds < 1) return "under a second";
  const [unit, size] = UNITS.find(([, size]) => seconds >= 2 * size) ?? UNITS.at(-1);
  return counted(Math.round(seconds / size), unit);
}

/** A configured length of time, in the largest unit that spells it exactly. */
export function exactly(seconds) {
  const [unit, size] = UNITS.find(([, size]) => seconds % size === 0) ?? UNITS.at(-1);
  return counted(seconds / size, unit);
}

/** The numbers that a text may mean, likeliest first: a comma parts thousands, or decimals. */
export function numbersMeant(text) {
  const plain = text.replace(/\s/g, "").replace("−", "-");
  const isGrouped = /^[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?$/.test(plain);
  return [isGrouped ? plain.replaceAll(",", "") : "", plain.replace(",", ".")]
    .filter((spelling) => /^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i.test(spelling))
    .map(Number);
}

const DAY_S = 86400;
// Undefined is the browser's own zone.
let timeZone;

/** Dates with no time are held as midnight in UTC, which is the day before in the Americas. */
export function showDates(hasDates) {
  timeZone = hasDates ? "UTC" : undefined;
}

/** The seconds by which the clock that is shown is behind UTC. */
export function zoneOffset(time) {
  return timeZone ? 0 : 60 * new Date(1000 * time).getTimezoneOffset();
}

const isDate = (time) => timeZone && time % DAY_S === 0;

function written(time, options) {
  return new Date(1000 * time).toLocaleString("en-GB", { timeZone, ...options });
}

export function clockTime(time, withSeconds = true) {
  return written(time, { timeStyle: withSeconds ? "medium" : "short" }) + (timeZone ? " UTC" : "");
}

export function calendarDay(time, withYear = false) {
  return written(time, { day: "numeric", month: "short", year: withYear ? "numeric" : undefined });
}

export function calendarMonth(time) {
  return written(time, { month: "short", year: "numeric" });
}

export function dayAndTime(time, { withYear = false, withSeconds = false } = {}) {
  if (isDate(time)) return calendarDay(time, withYear);
  return `${calendarDay(time, withYear)}, ${clockTime(time, withSeconds)}`;
}

export function fullTime(time) {
  return written(time, { dateStyle: "medium", timeStyle: isDate(time) ? undefined : "long" });
}

/** A period in words. One of whole days in UTC, as the old timeline has them, is its first and last day. */
export function stretch(from, to) {
  if (from % DAY_S || to % DAY_S) {
    const isOneDay = calendarDay(from, true) === calendarDay(to, true);
    const withSeconds = Boolean(from % 60 || to % 60) && to - from < DAY_S;
    const end = isOneDay ? clockTime(to, withSeconds) : dayAndTime(to, { withYear: true });
    return `${dayAndTime(from, { withYear: true, withSeconds })} to ${end}`;
  }
  const day = (time) => new Date(1000 * time).toLocaleString("en-GB", { timeZone: "UTC", dateStyle: "medium" });
  return `${day(from)} to the end of ${to - from > DAY_S ? day(to - 1) : "that day"} UTC`;
}

/** As briefly as is clear at the time `now`. A report has no `now`, so it always gives the year. */
export function moment(time, now, withSeconds = false) {
  const isToday = now != null && calendarDay(time, true) === calendarDay(now, true);
  if (isToday && !isDate(time)) return clockTime(time, withSeconds);
  const year = (instant) => written(instant, { year: "numeric" });
  return dayAndTime(time, { withYear: now == null || year(time) !== year(now), withSeconds });
}

/** The two names that streameval itself gives, in words. */
export function shownName(name) {
  if (name === "__missing__") return "(missing)";
  if (name === "__other__") return "(all others)";
  return name === "" ? "(empty)" : name;
}
