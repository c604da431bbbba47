// How the model does in production, in one sentence.

import { PRODUCTION } from "./data.js";
import { html } from "./dom.js";
import { amount, counted, exactly, fullTime, shownName, stretch } from "./format.js";
import { isBehind, unmatchedFact } from "./health.js";

export function period(scene) {
  if (scene.view?.period) return ` in the predictions from ${stretch(scene.view.period.from, scene.view.period.to)}`;
  const {
    evaluation: { time },
    window: { seconds },
    wallTime,
  } = scene;
  if (time === null) return "";
  const current = wallTime != null && !isBehind(scene);
  if (seconds === null) return current ? " so far" : ` up to ${fullTime(time)}`;
  const length = exactly(seconds).replace(/^1 /, "");
  return current ? ` in the last ${length}` : ` in the ${length} up to ${fullTime(time)}`;
}

/** Where events name no model, it has the name of the evaluation. */
export function modelName(view) {
  return view.model === view.evaluation ? "The model" : html.bdi(shownName(view.model));
}

/** The segment value that the page is narrowed to, as part of a sentence. */
export function where({ segment, segment_value }) {
  return segment != null && [" where ", html.bdi(segment), " is ", html.bdi(shownName(segment_value))];
}

function headline(scene) {
  const {
    view,
    evaluation: { settings },
  } = scene;
  const { tp, fp, fn, outcomes } = view.production;
  const caught =
    tp + fn > 0
      ? [" caught ", html.b(amount(tp)), ` of ${counted(tp + fn, "positive")}`]
      : " met no positives";
  const verdict = outcomes
    ? [caught, where(view), period(scene), ", with ", html.b(amount(fp)), ` false alarm${fp === 1 ? "" : "s"}`]
    : [" has no outcomes", where(view), period(scene)];
  const rule = `score ${settings.positive_when === ">" ? ">" : "≥"} ${view.threshold}`;
  const facts = [
    view.version === "*" && "All versions",
    view.threshold === null
      ? "Flagged as production did at the time"
      : view.threshold === "decision"
      ? view.class == null
        ? "Flagged as production decided"
        : "Flagged where it predicted this class"
      : PRODUCTION.isAssumed
        ? `Flagged when ${rule}, an assumed threshold: set yours with --threshold`
        : `Flagged in production when ${rule}`,
    outcomes && counted(outcomes, "outcome") + (settings.weighted ? ", weighted" : ""),
    !view.period && unmatchedFact(scene),
    !view.period &&
      settings.missing_label === "negative" &&
      scene.evaluation.time !== null &&
      `each prediction counts ${exactly(settings.label_wait_seconds)} after it was made`,
  ];
  return [html.h1(modelName(view), verdict), html.p(facts.filter(Boolean).join(" · "))];
}

export const panel = { id: "headline", draw: (scene) => scene.view?.production && headline(scene) };
