// What an edit of the configuration has left with less history than the window holds.

import { html } from "./dom.js";

export function isProductionShort({ short_thresholds = [], threshold }) {
  return short_thresholds.some((short) => short.threshold === threshold);
}

export function covered(fillRatio, noun = "window") {
  const share = fillRatio < 0.01 ? "under 1%" : `only ${Math.floor(100 * fillRatio + 1e-9)}%`;
  return `${share} of this ${noun}`;
}

/** For the candidate thresholds that the slider skips. */
export function shortThresholdNotes({ short_thresholds = [], threshold: production }) {
  return short_thresholds.map(({ threshold, fill_ratio }) =>
    html.p(
      { class: "hint" },
      `The threshold ${threshold} is new, and its counts cover ${covered(fill_ratio)}. `,
      threshold === production
        ? "Other thresholds have the whole window, so no change against it is shown."
        : "The slider skips it until it has the whole window.",
    ),
  );
}
