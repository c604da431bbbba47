// The threshold slider, its suggestions, and everything that follows it.

import { choose } from "./address.js";
import { comparison } from "./comparison.js";
import { distributionChart } from "./distribution.js";
import { PRODUCTION } from "./data.js";
import { byId, html, isWholeValue } from "./dom.js";
import { percent, plainPercent } from "./format.js";
import { shortThresholdNotes } from "./history.js";
import { beyondScores, compared, hasScores, nearestEdge, readThreshold, scoreAxis } from "./thresholds.js";

const SLIDER_STEPS = 1000;

// Typed text that means no threshold, and the choice that stays in use meanwhile.
let refused = null;

/** A report's axis spans only the part of the range that its scores use. */
function axisOf({ evaluation: { settings, provenance }, view }) {
  const [low, high] = provenance?.score_axis ?? settings.score_range;
  if (`${[low, high]}` === `${settings.score_range}`) return scoreAxis([low, high], view.threshold);
  const axis = scoreAxis([low, high], (low + high) / 2);
  return {
    ...axis,
    position: (score) => Math.min(Math.max(axis.position(score), 0), 1),
    lacks: (score) => score < low || score > high,
  };
}

function thresholdUnderSlider(scene) {
  const { curve } = scene.view;
  const score = axisOf(scene).score(byId("slider").valueAsNumber / SLIDER_STEPS);
  return curve.threshold[nearestEdge(curve, score)];
}

function objectiveTitle(objective, floors) {
  if (objective === "cost") return "Lowest cost";
  if (objective === "min_recall") return `Recall ≥ ${plainPercent(floors.recall.floor)}`;
  if (objective === "min_precision") return `Precision ≥ ${plainPercent(floors.precision.floor)}`;
  return `Best F${objective.slice(1)}`;
}

function suggestions({ view }, production, trial) {
  const chip = (title, value, { threshold, recall, precision }) =>
    html.button(
      {
        name: "threshold",
        value,
        disabled: threshold === null,
        "aria-pressed": String(threshold === trial.threshold),
        title: threshold !== null && `Recall ${percent(recall)}, precision ${percent(precision)}`,
      },
      `${title} `,
      html.b(String(threshold ?? "out of reach")),
    );
  return [
    chip(PRODUCTION.title, "", production),
    Object.entries(view.advice ?? {}).map(([objective, advice]) =>
      chip(objectiveTitle(objective, view.floors), advice.threshold, advice),
    ),
  ];
}

/** Says so whenever the threshold in use is not the one that was typed or linked. */
function remark(scene, trial) {
  const { wanted } = scene;
  if (refused?.instead !== wanted.threshold) refused = null;
  const text = refused?.text ?? wanted.threshold;
  if (!text) return null;
  const { threshold, complaint } = readThreshold(text, scene);
  if (complaint) return html.span({ class: "bad" }, `${complaint} Showing ${trial.threshold}.`);
  if (beyondScores(threshold, scene)) return `${threshold} ${beyondScores(threshold, scene)}.`;
  return (
    threshold !== trial.threshold &&
    `Showing ${trial.threshold}, the nearest to ${threshold} with exact counts for the whole window.`
  );
}

/** A screen reader would read out every refresh, so the words change only with the threshold. */
function sliderWords({ threshold, recall, precision }) {
  const slider = byId("slider");
  const spoken = document.activeElement === slider && slider.getAttribute("aria-valuetext");
  if (spoken && spoken.startsWith(`${threshold}:`)) return spoken;
  return `${threshold}: recall ${percent(recall)}, precision ${percent(precision)}`;
}

function explorer(scene) {
  const { production, trial } = compared(scene);
  return [
    html.div(
      html.h2("What would another threshold give?"),
      html.p(
        { class: "hint" },
        "Scores by actual class, each on its own square-root scale.",
        !PRODUCTION.isAssumed && " Moving the slider changes nothing in production.",
      ),
      distributionChart(scene.view, axisOf(scene), production, trial),
      html.input({
        id: "slider",
        type: "range",
        max: SLIDER_STEPS,
        autocomplete: "off",
        "aria-label": "Threshold",
        "aria-valuetext": sliderWords(trial),
      }),
      shortThresholdNotes(scene.view),
    ),
    html.div({ id: "comparison" }, comparison(scene.evaluation.settings, production, trial)),
    html.div(
      { class: "choices", role: "group", "aria-label": "Thresholds to try" },
      html.label(
        { class: "typed" },
        "Type a threshold ",
        html.input({
          id: "typed",
          inputmode: "decimal",
          autocomplete: "off",
          "aria-describedby": "remark",
        }),
      ),
      html.div({ id: "advice" }, suggestions(scene, production, trial)),
    ),
    html.p({ id: "remark", class: "hint", "aria-live": "polite" }, remark(scene, trial)),
  ];
}

/** Leaves alone a slider that already means this threshold, and a number that is being typed. */
function syncControls(scene, isTyping = document.activeElement === byId("typed")) {
  if (!hasScores(scene)) return;
  const { threshold } = compared(scene).trial;
  if (thresholdUnderSlider(scene) !== threshold) {
    byId("slider").value = Math.round(SLIDER_STEPS * axisOf(scene).position(threshold));
  }
  if (!isTyping) byId("typed").value = threshold;
}

function tryThreshold(event, scene) {
  const { target } = event;
  // On the way to 1.5 lies 1, which nobody asked for.
  if (target.id === "typed" && !isWholeValue(event)) return;
  const text = target.id === "slider" ? String(thresholdUnderSlider(scene)) : target.value.trim();
  const { threshold, complaint } = readThreshold(text, scene);
  refused = text && complaint ? { text, instead: scene.wanted.threshold } : null;
  choose({ threshold: refused ? refused.instead : threshold }, { gradual: true });
}

export const panel = {
  id: "explorer",
  class: "card",
  parameters: ["threshold"],
  draw: (scene) => hasScores(scene) && explorer(scene),
  drawn: (scene) => syncControls(scene),
  on: {
    input: tryThreshold,
    change: (event, scene) => {
      if (event.target.id === "typed") tryThreshold(event, scene);
      syncControls(scene, false);
    },
    focusout: ({ target }, scene) => target.id === "typed" && syncControls(scene, false),
    click: ({ target }) => target.closest("button") && (refused = null),
  },
};
