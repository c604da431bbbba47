// What the service has found wrong with the data, in words for the top of the page.

import { html } from "./dom.js";

const TITLES = {
  predictions_stopped: "The predictions have stopped",
  labels_stopped: "The labels have stopped",
  labels_not_matching: "Labels do not match their predictions",
  labels_too_late: "Labels come too late to count",
  classes_not_matching: "Predictions and labels name different classes",
  many_rejections: "Many events are rejected",
  label_coverage_biased: "The labels are a biased sample",
  records_lost: "Records were lost",
  scores_crowded: "The scores are crowded",
  names_overflowing: "There are too many names",
};
const OF_DETAIL = ["scores_crowded", "names_overflowing"];

export function hasProblem({ evaluation }, name) {
  return evaluation.problems.some(({ problem }) => problem === name);
}

/** The service's messages have settings between backticks. */
export function withCode(message) {
  return message.split("`").map((part, index) => (index % 2 ? html.code(part) : part));
}

export function problemTitle({ problem }) {
  return TITLES[problem];
}

/** The arguments of a `notice`. */
export function problemNotice({ problem, message, withholds }) {
  const effect = withholds.length > 0 && ` Meanwhile there is no verdict on ${withholds.join(" or ")}.`;
  return [OF_DETAIL.includes(problem) ? "" : "bad", TITLES[problem], withCode(message), effect];
}
