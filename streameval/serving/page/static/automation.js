// How much could be automated at what accuracy, if only the confident predictions were acted on.

import { choose } from "./address.js";
import { byId, html, isWholeValue } from "./dom.js";
import { amount, numbersMeant, outcomesNoun, percent, percentAtLeast, plainPercent } from "./format.js";
import { chart, dot, legend, rule, trace } from "./plot.js";
import { shareTicks } from "./trend.js";

const SLIDER_STEPS = 1000;
const SHARE_AT_FIRST = 0.8;

/** Where every prediction has the same confidence, it is all or none. */
function hasChoice({ view }) {
  return view?.confident?.ratio.length > 1;
}

/** The point of the curve that automates the share closest to this one. */
function pointNear({ ratio }, share) {
  const distances = ratio.map((own) => Math.abs(own - share));
  return distances.indexOf(Math.min(...distances));
}

function chosenShare({ wanted }) {
  const share = Number(wanted.automate || NaN);
  return share >= 0 && share <= 1 ? share : SHARE_AT_FIRST;
}

/** The accuracy that was typed, as a share, or null. 98, 98% and 0.98 are the same. */
function targetOf({ wanted: { accuracy: text = "" } }) {
  const number = numbersMeant(text.replace("%", "")).find((each) => each > 0 && each <= 100);
  if (number === undefined) return null;
  return number > 1 || text.includes("%") ? Number((number / 100).toPrecision(12)) : number;
}

/** The point that is shown, and what to say of the target. The curve's shares fall along it. */
function chosenPoint(scene) {
  const { confident } = scene.view;
  const [target, near] = [targetOf(scene), pointNear(confident, chosenShare(scene))];
  if (!scene.wanted.accuracy) return { point: near };
  if (target === null) {
    return { point: near, remark: `“${scene.wanted.accuracy}” is not an accuracy, such as 98%.` };
  }
  const point = confident.accuracy.findIndex((accuracy) => accuracy >= target);
  const words = `an accuracy of ${plainPercent(target)}`;
  if (point >= 0) return { point, remark: `This is the largest share with ${words} or more.` };
  const best = confident.accuracy.indexOf(Math.max(...confident.accuracy));
  return { point: best, remark: `No share reaches ${words}. This one comes closest.` };
}

function useControl(event) {
  const { id, value, valueAsNumber } = event.target;
  if (id === "automate") {
    choose({ automate: valueAsNumber / SLIDER_STEPS, accuracy: null }, { gradual: true });
  } else if (isWholeValue(event)) choose({ accuracy: value.trim() || null });
}

function placeSlider(scene) {
  const { point } = chosenPoint(scene);
  const share = targetOf(scene) === null ? chosenShare(scene) : scene.view.confident.ratio[point];
  byId("automate").value = SLIDER_STEPS * share;
}

function accuracyChart({ ratio, accuracy, accuracy_lower, accuracy_upper }, point) {
  const ticks = shareTicks([...accuracy, accuracy_lower.at(0), 1]);
  const height = (share) => Math.max((share - ticks[0]) / (ticks.at(-1) - ticks[0]), 0);
  const along = (shares) => shares.map((share, index) => [ratio[index], height(share)]);
  return chart(
    {
      kind: "automation",
      description: "Accuracy by the share of outcomes that is automated",
      xTicks: [0, 0.25, 0.5, 0.75, 1].map((share) => [share, plainPercent(share)]),
      yTicks: ticks.map((share) => [height(share), plainPercent(share)]),
    },
    trace("band", [[...along(accuracy_upper), ...along(accuracy_lower).reverse()]]),
    trace("line", [along(accuracy)]),
    rule("trial", [ratio[point], 0], [ratio[point], 1]),
    dot("trial", along(accuracy)[point], 5),
  );
}

function automation(scene) {
  const { confident } = scene.view;
  const { point, remark } = chosenPoint(scene);
  const at = (key) => confident[key][point];
  const sign = scene.evaluation.settings.positive_when === ">" ? ">" : "≥";
  const figure = (title, text, hint) =>
    html.div(html.dt(title), html.dd(html.strong(text), html.span({ class: "hint" }, hint)));
  return [
    html.div(
      html.h2("How much could be automated?"),
      html.p(
        { class: "hint" },
        "If the most confident predictions were acted on, and people took the rest.",
      ),
      accuracyChart(confident, point),
      html.input({
        id: "automate",
        type: "range",
        max: SLIDER_STEPS,
        autocomplete: "off",
        "aria-label": "Share automated",
        "aria-valuetext": `${percent(at("ratio"))} automated, at ${percentAtLeast(at("accuracy"))} accuracy`,
      }),
      legend(["line", "Accuracy, by the share automated"], ["band", "95% interval"]),
      html.div(
        { class: "target" },
        html.label(
          { class: "typed" },
          "Type a target accuracy ",
          html.input({ value: scene.wanted.accuracy, inputmode: "decimal", placeholder: "98%", autocomplete: "off" }),
        ),
        html.p({ class: "hint", "aria-live": "polite" }, remark),
      ),
    ),
    html.dl(
      figure(
        "Automated",
        percent(at("ratio")),
        at("threshold") === null ? "at any confidence" : `at confidence ${sign} ${at("threshold")}`,
      ),
      figure(
        "Accuracy of those",
        percentAtLeast(at("accuracy")),
        `95% interval ${percent(at("accuracy_lower"))} to ${percent(at("accuracy_upper"))}`,
      ),
      figure("Left to people", amount(at("left")), `${outcomesNoun(scene.evaluation.settings)} in this window`),
    ),
  ];
}

export const panel = {
  id: "automation",
  class: "card",
  parameters: ["automate", "accuracy"],
  draw: (scene) => hasChoice(scene) && automation(scene),
  drawn: (scene) => hasChoice(scene) && placeSlider(scene),
  on: { input: useControl, change: useControl },
};
