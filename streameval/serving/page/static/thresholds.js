// The confusion matrix at any threshold, and the place of a threshold along the slider.

import { numbersMeant } from "./format.js";
import { isProductionShort } from "./history.js";

const CROWDED_END = 0.02;
const SMALLEST_SHARE = 1e-6;

/** The index of the listed threshold that is closest. Only those have exact counts. */
export function nearestEdge({ threshold: edges }, threshold) {
  const above = edges.findIndex((edge) => edge >= threshold);
  if (above < 0) return edges.length - 1;
  return above > 0 && threshold - edges[above - 1] < edges[above] - threshold ? above - 1 : above;
}

function shareOf(part, whole) {
  return whole > 0 ? part / whole : null;
}

function withRatios(threshold, { tp, fp, fn, tn }) {
  return {
    threshold,
    tp,
    fp,
    fn,
    tn,
    recall: shareOf(tp, tp + fn),
    precision: shareOf(tp, tp + fp),
    falsePositiveRate: shareOf(fp, fp + tn),
    flagged: shareOf(tp + fp, tp + fp + fn + tn),
  };
}

export function matrixAt({ threshold, tp, fp, fn, tn, cost }, edge) {
  const cells = { tp: tp[edge], fp: fp[edge], fn: fn[edge], tn: tn[edge] };
  return { ...withRatios(threshold[edge], cells), cost: cost?.[edge] };
}

export function hasScores({ view }) {
  if (!view?.curve || !view.production) return false;
  const { tp, fp, fn, tn } = matrixAt(view.curve, 0);
  return tp + fp + fn + tn > 0;
}

/** Where scores lie on an end of their range, the curve has one threshold past it. */
export function beyondScores(threshold, { evaluation }) {
  const [low, high] = evaluation.settings.score_range;
  if (threshold < low) return "is below every score, so it flags everything";
  return threshold > high && "is above every score, so it flags nothing";
}

/** What a typed or linked text means: a `threshold`, or a `complaint`. */
export function readThreshold(text, { evaluation, view }) {
  const [low, high] = evaluation.settings.score_range;
  const isShare = text.trim().endsWith("%");
  const readings = numbersMeant(text.replace(/%\s*$/, ""));
  if (!readings.length) return { complaint: `“${text}” is not a number.` };
  const range = `Scores go from ${low} to ${high}`;
  if (isShare && (low < 0 || (high > 1 && high !== 100))) {
    return { complaint: `${range}, so they are not percentages.` };
  }
  const threshold = readings
    .map((number) => (isShare && high <= 1 ? Number((number / 100).toPrecision(12)) : number))
    .find((number) => (low <= number && number <= high) || view.curve.threshold.includes(number));
  if (threshold !== undefined) return { threshold };
  return { complaint: `${range}, and ${text.trim()} is outside.` };
}

/**
 * Production's matrix, and the one at the chosen threshold. Production is not on the curve where
 * it logs its decisions, or where its threshold is newer than the window.
 */
export function compared(scene) {
  const { view, wanted } = scene;
  const { curve } = view;
  const { threshold } = readThreshold(wanted.threshold ?? "", scene);
  const production = {
    ...withRatios(view.threshold, view.production),
    cost: view.money?.cost,
    isShort: isProductionShort(view),
  };
  if (threshold !== undefined && threshold !== view.threshold) {
    return { production, trial: matrixAt(curve, nearestEdge(curve, threshold)) };
  }
  if (view.threshold !== "decision") return { production, trial: production };
  // Start from the threshold that flags as much as production did.
  const edge = curve.tp.findIndex((_, edge) => matrixAt(curve, edge).flagged <= production.flagged);
  return { production, trial: matrixAt(curve, edge < 0 ? curve.tp.length - 1 : edge) };
}

export function fScore({ tp, fp, fn }, beta) {
  const hits = (1 + beta ** 2) * tp;
  return shareOf(hits, hits + beta ** 2 * fn + fp);
}

/**
 * Maps scores to positions from 0 to 1, and back. A production threshold at either end of the
 * range means that scores crowd there, so the axis is then in log odds.
 */
export function scoreAxis([low, high], production) {
  const toShare = (score) => Math.min(Math.max((score - low) / (high - low), 0), 1);
  const toScore = (share) => low + share * (high - low);
  const ticksAt = (shares) => shares.map((share) => Number(toScore(share).toPrecision(6)));
  if (production === "decision" || Math.abs(toShare(production) - 0.5) <= 0.5 - CROWDED_END) {
    return { position: toShare, score: toScore, ticks: ticksAt([0, 0.25, 0.5, 0.75, 1]) };
  }
  const logOdds = (share) => Math.log(share / (1 - share));
  const reach = -logOdds(SMALLEST_SHARE);
  return {
    position: (score) => Math.min(Math.max(0.5 + logOdds(toShare(score)) / (2 * reach), 0), 1),
    score: (position) => toScore(1 / (1 + Math.exp((1 - 2 * position) * reach))),
    ticks: ticksAt([0.0001, 0.01, 0.5, 0.99, 0.9999]),
  };
}
