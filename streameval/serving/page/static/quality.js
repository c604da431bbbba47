// Recall and precision in production, now and over time.

import { html } from "./dom.js";
import { moment, percent, plainPercent } from "./format.js";
import { period } from "./headline.js";
import { incidentPeriods } from "./incidents.js";
import { DRAGGING } from "./period-picker.js";
import { trendChart } from "./trend.js";

const NOTABLE_GAP = 0.02;
const QUALITIES = {
  recall: {
    title: "Recall",
    meaning: "Of the actual positives, the share that it flagged",
    whyUndefined: "Undefined: no actual positives in this window",
  },
  precision: {
    title: "Precision",
    meaning: "Of what it flagged, the share that was positive",
    whyUndefined: "Undefined: nothing flagged has an outcome in this window",
  },
};

const MACRO_QUALITIES = {
  recall: {
    title: "Macro recall",
    meaning: "The mean of the classes’ recalls, in which each counts alike",
    whyUndefined: "Undefined: no outcome in this window has a class",
  },
  precision: {
    title: "Macro precision",
    meaning: "The mean of the precisions of the classes that it predicted",
    whyUndefined: "Undefined: no predicted class has an outcome in this window",
  },
};

const MICRO_QUALITIES = {
  recall: { ...MACRO_QUALITIES.recall, title: "Micro recall", meaning: "Of all true classes, the share that it gave" },
  precision: { ...MACRO_QUALITIES.precision, title: "Micro precision", meaning: "Of the classes that it gave, the share that was true" },
};

const STANDINGS = {
  below: ["bad", "Below"],
  above: ["good", "Above"],
  undecided: ["", "No verdict on"],
  withheld: ["", "Verdict withheld on"],
};

function floorBadge(standing, floor) {
  const [tone, words] = STANDINGS[standing];
  return html.span({ class: `badge ${tone}` }, `${words} the ${plainPercent(floor)} floor`);
}

/** A floor is judged on the outcomes since a fall began, which need not be the window's. */
function fallBehindVerdict({ evaluation, view, wallTime }, metric) {
  const fall = evaluation.incidents.find(
    (each) =>
      each.check === `min_${metric}` &&
      each.model_version === view.version &&
      ["model", "segment", "segment_value", "class"].every((key) => each[key] === view[key]),
  );
  return fall?.since != null && `${percent(fall.observed)} since ${moment(fall.since, wallTime)}`;
}

function earlySignal(title, share) {
  return share != null && html.div(html.dt(title), html.dd(percent(share)));
}

function estimateNote(estimate, { share, lower, upper }) {
  const isApart =
    share !== null && (estimate > upper + NOTABLE_GAP || estimate < lower - NOTABLE_GAP);
  if (!isApart) return "The estimate needs no new labels, but assumes that scores mean what they did.";
  const gap = `${Math.round(100 * Math.abs(estimate - share))} points`;
  return [
    html.b(`The estimate is ${gap} ${estimate > share ? "higher" : "lower"}. `),
    "It assumes that scores mean what they did, so it misses a broken feature. It also counts the newest predictions, which have no labels yet.",
  ];
}

function qualityCard(scene, metric) {
  const { view } = scene;
  const { settings } = scene.evaluation;
  const averages = view.period && view.segment != null ? MICRO_QUALITIES : MACRO_QUALITIES;
  const { title, meaning, whyUndefined } = (view.overall ? averages : QUALITIES)[metric];
  const isUnsettled = view.period?.settled === false;
  const {
    [metric]: share,
    [`${metric}_lower`]: lower,
    [`${metric}_upper`]: upper,
  } = view.production ?? view.overall;
  const { floor = null, standing } = view.floors[metric] ?? {};
  const provisional = view.signals?.[`provisional_${metric}`];
  const estimate = settings.already_joined ? null : view.signals?.[`estimated_${metric}`];
  const interval = lower !== null && `95% interval ${percent(lower)} to ${percent(upper)}`;
  return html.section(
    { id: metric, class: "card quality" },
    html.header(
      html.h2(title),
      html.p(
        { class: "standing hint" },
        standing === "below" && fallBehindVerdict(scene, metric),
        isUnsettled && html.span({ class: "badge warn" }, "Not final"),
        standing && (share !== null || standing === "below") && floorBadge(standing, floor),
      ),
    ),
    html.p({ class: "hint" }, meaning),
    html.div(
      { class: "figures" },
      html.p(
        html.strong({ class: share === null ? "undefined" : isUnsettled && "unsettled" }, percent(share)),
        share !== null && html.span({ class: "period" }, isUnsettled && "so far,", period(scene)),
        html.span({ class: "hint" }, share === null ? whyUndefined.replace("window", view.period ? "period" : "window") : interval),
      ),
      html.dl(
        earlySignal("Provisional", provisional),
        earlySignal("Estimated from scores", estimate),
      ),
    ),
    view.trend && trendChart(view.trend, metric, floor, incidentPeriods(scene, metric)),
    html.p(
      { class: "hint signals" },
      provisional != null &&
        "Provisional counts the positive labels of this window, without waiting for the rest. ",
      estimate != null && estimateNote(estimate, { share, lower, upper }),
    ),
  );
}

export const panel = {
  id: "quality",
  class: "row",
  on: DRAGGING,
  draw: (scene) =>
    (scene.view?.production ?? scene.view?.overall) &&
    Object.keys(QUALITIES).map((metric) => qualityCard(scene, metric)),
};
