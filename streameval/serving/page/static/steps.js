// In a saved report, which has no service to ask: any period, summed from the timeline's steps.
// Intervals of weighted counts and of amounts need more than the report holds, and are left out.

const Z = 1.959963984540054;
const CELLS = ["tp", "fp", "fn", "tn"];
const AMOUNTS = CELLS.map((cell) => `amount_${cell}`);
const COLUMNS = [...CELLS, ...AMOUNTS, "passed", "flagged", "outcome", "outcomes", "without_amount"];
const MOST_POINTS = 120;
const ENOUGH_SAMPLES = 100;
const ROUND_SPANS_S = [1, 5, 30, 60, 300, 900, 3600, 21600, 86400, 604800, 2419200];

const ratio = (part, whole) => (whole > 0 ? part / whole : null);
const total = (numbers) => numbers.reduce((sum, number) => sum + number, 0);
const nothing = () => Object.fromEntries(COLUMNS.map((column) => [column, 0]));

function wilson(share, size) {
  const spread = (Z * Z) / size;
  const margin = Math.sqrt(share * (1 - share) * spread + spread ** 2 / 4);
  const end = (sign) => (share + spread / 2 + sign * margin) / (1 + spread);
  return [share === 0 ? 0 : end(-1), share === 1 ? 1 : end(1)];
}

function bounded(name, share, bounds) {
  const [lower, upper] = share !== null && bounds ? bounds() : [null, null];
  return { [name]: share, [`${name}_lower`]: lower, [`${name}_upper`]: upper };
}

function rate(name, hits, errors, isExact) {
  const share = ratio(hits, hits + errors);
  return bounded(name, share, isExact && (() => wilson(share, hits + errors)));
}

/** The mean of the classes' defined shares, from pairs of hits and errors. */
function macroRate(name, pairs, isExact) {
  const known = pairs.map(([hits, errors]) => [hits, hits + errors]).filter(([, size]) => size > 0);
  const mean = ratio(total(known.map(([hits, size]) => hits / size)), known.length);
  const variance = ([hits, size]) => (((hits + 1) / (size + 2)) * (1 - (hits + 1) / (size + 2))) / size;
  const margin = (Z * Math.sqrt(total(known.map(variance)))) / known.length;
  return bounded(name, mean, isExact && (() => [Math.max(mean - margin, 0), Math.min(mean + margin, 1)]));
}

/** Objects with the same keys, as one object of lists. */
function asLists(objects, like = objects[0] ?? {}) {
  return Object.fromEntries(Object.keys(like).map((key) => [key, objects.map((each) => each[key])]));
}

/** By name, the sums of one table of some versions, over the steps from `start` up to `end`. */
function sumsOver(versions, tableOf, start, end) {
  const found = new Map();
  for (const version of versions) {
    const { names, columns } = tableOf(version);
    const last = Math.min(end - version.first, version.matured.length);
    for (const [column, numbers] of Object.entries(columns)) {
      for (let step = Math.max(start - version.first, 0); step < last; step++) {
        names.forEach((name, place) => {
          const number = numbers[step * names.length + place];
          if (!number) return;
          if (!found.has(name)) found.set(name, nothing());
          found.get(name)[column] += number;
        });
      }
    }
  }
  return new Map([...found].sort(([a], [b]) => a.localeCompare(b, "en", { numeric: true })));
}

/** The counts of some versions in a run of steps, and their numbers as the API would give them. */
export class Stretch {
  constructor({ settings, steps }, versions, start, end) {
    Object.assign(this, { settings, versions, start, end });
    [this.from, this.to] = [steps.edges[start], steps.edges[end]];
    this.isBinary = settings.task === "binary";
    [this.whole = nothing()] = this.#sums((version) => version.whole).values();
  }

  #sums(tableOf) {
    return sumsOver(this.versions, tableOf, this.start, this.end);
  }

  values(segment) {
    return this.#sums((version) => version.segments[segment]);
  }

  /** Each against the rest, out of all the predictions. */
  classes() {
    const { outcome, outcomes, passed } = this.whole;
    const found = this.#sums((version) => version.classes);
    for (const own of found.values()) {
      const tn = Math.max(outcome - own.tp - own.fp - own.fn, 0);
      Object.assign(own, { tn, outcome, outcomes, passed: passed - own.flagged });
    }
    return found;
  }

  /** The sums of the segment value or class that a query names, or of the whole. */
  chosen({ segment, segment_value, class: name }) {
    if (segment != null) return this.values(segment).get(segment_value) ?? nothing();
    return name == null ? this.whole : (this.classes().get(name) ?? nothing());
  }

  matrix(sums) {
    const { tp, fp, fn, tn } = sums;
    const isExact = !this.settings.weighted;
    const outcomes = isExact ? (this.isBinary ? tp + fp + fn + tn : sums.outcome) : sums.outcomes;
    return { tp, fp, fn, tn, outcomes, ...rate("recall", tp, fn, isExact), ...rate("precision", tp, fp, isExact) };
  }

  macro(classes = this.classes()) {
    const of = (name, error) =>
      macroRate(name, [...classes.values()].map((own) => [own.tp, own[error]]), !this.settings.weighted);
    return { outcomes: this.matrix(this.whole).outcomes, ...of("recall", "fn"), ...of("precision", "fp") };
  }

  /** Macro averages for the whole of several classes, and otherwise a matrix. */
  rates(query) {
    const isMacro = !this.isBinary && query.segment == null && query.class == null;
    return isMacro ? this.macro() : this.matrix(this.chosen(query));
  }

  volume(sums, hasFlags) {
    return { predictions: sums.passed + sums.flagged, flagged: hasFlags ? sums.flagged : null };
  }

  /** Each step counts by its predictions. */
  ripeness() {
    let [made, come, settled] = [0, 0, true];
    for (const { first, matured, settled: flags, whole } of this.versions) {
      const last = Math.min(this.end - first, matured.length);
      for (let step = Math.max(this.start - first, 0); step < last; step++) {
        const own = (whole.columns.passed?.[step] ?? 0) + (whole.columns.flagged?.[step] ?? 0);
        [made, come, settled] = [made + own, come + own * matured[step], settled && (!own || flags[step] > 0)];
      }
    }
    return { matured: ratio(come, made) ?? 1, settled };
  }

  money(sums) {
    const { costs, has_amounts } = this.settings;
    if (!costs && !has_amounts) return null;
    const charged = (cell) => (costs[cell] === "amount" ? sums[`amount_${cell}`] : costs[cell] * sums[cell]);
    return {
      amount_confusion: has_amounts ? Object.fromEntries(CELLS.map((c) => [c, sums[`amount_${c}`]])) : null,
      ...rate("amount_recall", sums.amount_tp, sums.amount_fn, false),
      ...rate("amount_precision", sums.amount_tp, sums.amount_fp, false),
      outcomes_without_amount: sums.without_amount,
      cost: costs ? charged("fp") + charged("fn") : null,
    };
  }
}

function overallOf(stretch, own, query) {
  const classes = query.segment == null ? stretch.classes() : new Map();
  const counted = [...classes].filter(([, sums]) => sums.tp + sums.fp + sums.fn > 0);
  const { recall, precision } = stretch.matrix(own);
  const f1 = ({ tp, fp, fn }) => ratio(2 * tp, 2 * tp + fp + fn);
  const describe = ([name, sums]) => ({ name, support: sums.tp + sums.fn, ...stretch.matrix(sums) });
  return {
    overall: {
      ...stretch.rates(query),
      f1: counted.length ? total(counted.map(([, sums]) => f1(sums))) / counted.length : f1(own),
      micro: { recall, precision },
      accuracy: stretch.settings.task === "multiclass" ? recall : null,
    },
    classes: asLists(counted.map(describe), describe(["", nothing()])),
  };
}

function figuresOf(stretch, query, segments) {
  const { from, to, isBinary, settings } = stretch;
  const own = stretch.chosen(query);
  const hasMatrix = isBinary || query.class != null;
  const describe = ([value, sums]) => ({
    value,
    ...stretch.matrix(sums),
    ...(settings.has_amounts && { amount_missed: sums.amount_fn }),
  });
  const segmentOf = (name) => ({
    name,
    fill_ratio: 1,
    ...asLists([...stretch.values(name)].map(describe), describe(["", nothing()])),
  });
  return {
    period: { from, to, ...stretch.volume(own, hasMatrix), ...stretch.ripeness() },
    production: hasMatrix ? stretch.matrix(own) : null,
    ...(hasMatrix ? { overall: null, classes: null } : overallOf(stretch, own, query)),
    money: isBinary ? stretch.money(own) : null,
    segments: query.segment == null && query.class == null ? segments.map(segmentOf) : [],
    whole: query.segment == null ? undefined : stretch.rates({}),
  };
}

/** Its points do not overlap, and are as long as it takes for intervals that can be read. */
function trendOf(evaluation, stretch, query) {
  const { edges, marks } = evaluation.steps;
  const { start, end, from, to, versions, isBinary } = stretch;
  const { tp, fn } = stretch.chosen(query);
  const points = Math.min(Math.max((tp + fn) / ENOUGH_SAMPLES, 8), MOST_POINTS);
  const least = Math.max((to - from) / points, edges[start + 1] - from);
  const span = ROUND_SPANS_S.find((seconds) => seconds >= least) ?? ROUND_SPANS_S.at(-1);
  const cuts = [start];
  for (let edge = start + 1; edge <= end; edge++) {
    if (edge === end || edges[edge] - edges[cuts.at(-1)] >= span) cuts.push(edge);
  }
  const pointOf = (last, place) => {
    const part = new Stretch(evaluation, versions, cuts[place], last);
    const { predictions, flagged } = part.volume(part.chosen(query), isBinary || query.class != null);
    const flag_rate = flagged === null ? null : ratio(flagged, predictions);
    return { start: part.from, time: part.to, predictions, flag_rate, ...part.rates(query), ...part.ripeness() };
  };
  return {
    ...asLists(cuts.slice(1).map(pointOf)),
    span_seconds: span,
    expected: {},
    marks: (marks[query.model] ?? []).filter((mark) => mark.from < to && (mark.to ?? mark.from) >= from),
  };
}

/** The places of the edges around a period. An error's `reason` is worded as the service would. */
export function edgesAround({ edges }, query) {
  const instant = (text) => (/^-?[\d.]+$/.test(text) ? Number(text) : Date.parse(inUtc(text)) / 1000);
  const inUtc = (text) => (/T[\d:.]+$/.test(text) ? `${text}Z` : text.replace(" ", "+"));
  const [from, to] = [query.from ? instant(query.from) : -Infinity, query.to ? instant(query.to) : Infinity];
  const problem =
    ([from, to].some(Number.isNaN) && "the period is not given as RFC 3339 times or epoch seconds") ||
    (from >= to && "`from` must be earlier than `to`") ||
    ((to <= edges[0] || from >= edges.at(-1)) && "that period is outside what is kept");
  if (problem) {
    const [first, last] = [edges[0], edges.at(-1)].map(instantText);
    throw Object.assign(new Error(problem), { status: 400, reason: `${problem}; the timeline holds ${first} to ${last}` });
  }
  const end = edges.findIndex((edge) => edge >= to);
  return [Math.max(edges.findLastIndex((edge) => edge <= from), 0), end < 0 ? edges.length - 1 : end];
}

export function instantText(time) {
  return new Date(1000 * time).toISOString().replace(".000", "");
}

/** Like `api/v1/view` with `from` and `to`. Null for a segment value or class that it lacks. */
export function summedView(evaluation, query) {
  const { steps, timeline, settings } = evaluation;
  const isOwn = ({ model, version }) => model === query.model && ["*", version].includes(query.version);
  const versions = steps.versions.filter(isOwn);
  const has = (tableOf, name) => steps.versions.some((each) => tableOf(each)?.names.includes(name));
  if (query.segment != null && (query.class != null || !has((v) => v.segments[query.segment], query.segment_value))) return null;
  if (query.class != null && !has((version) => version.classes, query.class)) return null;

  const [start, end] = edgesAround(steps, query);
  const stretch = new Stretch(evaluation, versions, start, end);
  const earlier = steps.edges.findLastIndex((edge) => edge <= 2 * stretch.from - stretch.to);
  const before = start > 0 && new Stretch(evaluation, versions, Math.max(earlier, 0), start);
  const active = versions.filter(({ first, matured }) => first < end && start < first + matured.length);
  const thresholds = new Set(active.map(({ threshold }) => threshold ?? "decision"));
  return {
    ...{ segment: null, segment_value: null, class: null, window: null, floors: {}, advice: {} },
    ...query,
    ...figuresOf(stretch, query, timeline.segments),
    task: settings.task,
    threshold: thresholds.size === 1 && query.class == null ? [...thresholds][0] : null,
    before: before ? figuresOf(before, query, timeline.segments) : null,
    trend: trendOf(evaluation, stretch, query),
  };
}
