// Why there is nothing to show, or why what is shown should not be trusted.

import { linkTo } from "./address.js";
import { IS_LIVE } from "./data.js";
import { html } from "./dom.js";
import { clockTime, counted, exactly, fullTime, shownName } from "./format.js";
import { isBehind, rejections, unmatchedFact } from "./health.js";
import { covered, isProductionShort } from "./history.js";
import { hasProblem, problemNotice } from "./problems.js";

export function notice(tone, title, ...words) {
  const heading = html.h2(title);
  return html.div({ class: `notice ${tone}`, "data-key": heading.textContent }, heading, html.p(words));
}

function unreachableNotice({ message, lastSeen }) {
  const stale = lastSeen && ` What you see is from ${clockTime(lastSeen)}.`;
  return notice("bad", "The service cannot be reached", message, stale, " This page keeps trying.");
}

function unknownNotice([key, name]) {
  const unconfigured = "It is not in the configuration. ";
  const whys = {
    evaluation: unconfigured,
    window: unconfigured,
    incident: "It is misspelled, is another replica’s, or is older than the timeline. ",
  };
  const why = whys[key] ?? "It is misspelled, has not been seen yet, or has nothing left in any window. ";
  const back = html.button({ name: key, class: "action" }, "Show what there is");
  return notice("empty", ["There is no ", key, " “", html.bdi(name), "”"], why, back);
}

/** Why a segment value or class has no view, told from the view of the whole model. */
function whyNotNarrowed({ unnarrowed: { segments, classes }, wanted }) {
  const { segment, segment_value: value, class: name } = wanted;
  const quoted = (text) => ["“", html.bdi(shownName(text)), "”"];
  const unseen = "It is misspelled, has not been seen yet, or has nothing left in any window.";
  const values = segments.find((each) => each.name === segment)?.value;
  if ((segment == null) !== (value == null)) {
    return ["The address names only half of a segment value", "It needs both segment and segment_value."];
  }
  if (segment != null && !values) {
    return [["There is no segment ", quoted(segment)], "It is not in the configuration."];
  }
  const isClassKnown = name == null || classes?.name.includes(name);
  if (!isClassKnown) return [["There is no class ", quoted(name)], unseen];
  if (segment != null && (IS_LIVE || !values.includes(value))) {
    return [["The segment ", quoted(segment), " has no value ", quoted(value)], unseen];
  }
  return [
    ["This report has no page for ", [name, value].filter((each) => each != null).map((each, i) => [i > 0 && " within ", quoted(each)])],
    "To stay small, a report has pages for the worst classes and segment values only. The tables of the whole model list them all.",
  ];
}

function notNarrowedNotice(scene) {
  const href = linkTo({ segment: null, segment_value: null, class: null });
  return notice("empty", ...whyNotNarrowed(scene), " ", html.a({ href }, "Show the whole model"));
}

function emptyValueNotice({ view, window, evaluation }) {
  const length = ({ seconds }) => seconds ?? Infinity;
  const longest = evaluation.windows.reduce((a, b) => (length(b) > length(a) ? b : a));
  return notice(
    "empty",
    ["No outcomes where ", html.bdi(view.segment), " is ", html.bdi(shownName(view.segment_value))],
    `The model has ${counted(view.whole.outcomes, "outcome")} in this window, but none with this value. `,
    length(longest) > length(window) &&
      html.a({ href: linkTo({ window: longest.name }) }, `Look in the window ${longest.name}`),
  );
}

const isMostlyUnmatched = ({ window }) => window?.unmatched_labels > window?.labels / 2;

/** The numbers then rest on a minority of the labels, whether or not a problem has been raised. */
function unmatchedNotice(scene) {
  if (!scene.view || scene.isPast || !isMostlyUnmatched(scene)) return null;
  const isExplained = ["labels_not_matching", "labels_too_late"].some((name) => hasProblem(scene, name));
  if (isExplained) return null;
  const wait = exactly(scene.evaluation.settings.label_wait_seconds);
  const isAll = scene.window.unmatched_labels === scene.window.labels;
  return notice(
    ...(isAll
      ? ["empty", "No label matches a prediction", `${unmatchedFact(scene)}. `]
      : ["bad", unmatchedFact(scene)]),
    `No prediction with the same id was made within ${wait} of them, so they count in nothing below. To see how ids are read, run `,
    html.code("streameval check --sample 100"),
    " with your configuration.",
  );
}

function noModelsNotice(scene) {
  const { streams, source, joined_here } = scene.evaluation.pipeline;
  if (!joined_here) {
    return notice(
      "empty",
      "No counts yet",
      "The Flink job has sent no counts for these windows.",
    );
  }
  if (streams.predictions.events) {
    return notice(
      "empty",
      "Nothing in any window",
      "The predictions read so far are outside every window, and none is waiting for a label.",
    );
  }
  if (rejections({ streams: { predictions: streams.predictions } }).length) {
    return notice(
      "empty",
      "Every prediction was rejected",
      "The reasons are below. To see how records are read, run ",
      html.code("streameval check --sample 10"),
      " with your configuration.",
    );
  }
  if (streams.labels?.events) {
    return notice(
      "empty",
      "Labels, but no predictions yet",
      "A label counts once its prediction has been read.",
    );
  }
  if (!source) return notice("empty", "No events", "The files held no predictions.");
  return notice(
    "empty",
    "No events yet",
    "Numbers appear here within seconds of the first predictions and labels.",
  );
}

function noOutcomesNotice({ evaluation: { settings, pipeline, problems }, view }) {
  // Such a problem is why nothing counts, and has a notice of its own.
  if (problems.some(({ withholds }) => withholds.length)) return null;
  const predictions = view.signals?.predictions;
  const wait = exactly(settings.label_wait_seconds);
  if (settings.missing_label === "negative" && (predictions || pipeline.pending_predictions)) {
    return notice(
      "empty",
      "Nothing counts until the wait is over",
      "Under ",
      html.code("missing_label: negative"),
      ` a prediction counts ${wait} after it was made, when having no label makes it a negative.`,
      " Counting the positives sooner would inflate precision. Provisional recall does not wait.",
    );
  }
  if (!predictions) {
    return notice(
      "empty",
      "Nothing in this window",
      "No prediction of this model has an outcome in it. A longer window may have some.",
    );
  }
  const { labels } = pipeline.streams;
  if (labels && !labels.events && rejections({ streams: { labels } }).length) {
    return notice("empty", "Every label was rejected", "The reasons are below.");
  }
  return notice(
    "empty",
    "Predictions, but no labels yet",
    `This window has ${counted(predictions, "prediction")}.`,
    ` Each counts as soon as its label comes, which may take up to ${wait}.`,
  );
}

function shortNotice({ threshold, fill_ratio }) {
  return notice(
    "",
    `Production's counts cover ${covered(fill_ratio)}`,
    `The threshold ${threshold} is new in the configuration, so it has counted only since that edit.`,
  );
}

/** Only a chosen model or version can have stopped: the default is one that serves. */
function retiredNotice({ evaluation: { models }, pair, wanted }) {
  const serving = models.filter(({ serving }) => serving);
  const heir = serving.find(({ model }) => model === pair.model);
  const name = ({ model, version }) => html.bdi(`${shownName(model)} ${version}`.trim());
  const href = linkTo({ model: heir ? wanted.model : null, version: null });
  return notice(
    "",
    [name(pair), " has stopped predicting"],
    `Its last prediction was on ${fullTime(pair.last_prediction_time)}. `,
    html.a({ href }, "Follow the version that serves"),
    heir && [", now ", name(heir)],
    ".",
  );
}

function refusalNotice({ refusal }) {
  const href = linkTo({ from: null, to: null, class: null });
  const words = `${refusal[0].toUpperCase()}${refusal.slice(1).replaceAll("`", "")}. `;
  return notice("empty", "This period cannot be shown", html.bdi(words), html.a({ href }, "Show what there is"));
}

function unsavedNotice({ evaluation }) {
  const href = linkTo({ window: null, from: evaluation.timeline.from });
  const words = "To stay small, it leaves out the windows of some versions that have stopped. ";
  return notice("empty", "This report has no such window", words, html.a({ href }, "Show its whole period"));
}

function periodNotice({ view: { period }, evaluation: { settings } }) {
  if (period.predictions === 0) return notice("empty", "No predictions in this period", "Choose another period or version.");
  if (period.settled) return null;
  const come = period.matured === null ? "Some" : `About ${Math.min(Math.floor(100 * period.matured), 99)}%`;
  return notice(
    "",
    "These numbers are not final",
    `${come} of this period’s labels should have come by now. Where catches are reported sooner than misses, recall starts too high. `,
    settings.missing_label === "negative" && "Until its label comes a positive counts as a negative, so precision starts too low.",
  );
}

function emptinessNotice(scene) {
  if (scene.fault) return notice("bad", "This evaluation has stopped", scene.fault.fault);
  if (scene.unknown) return unknownNotice(scene.unknown);
  if (scene.refusal) return refusalNotice(scene);
  if (scene.unnarrowed) return notNarrowedNotice(scene);
  if (!scene.evaluation) {
    if (scene.failure || scene.isOverview) return null;
    return notice(
      "empty",
      "Loading the saved state",
      "The numbers appear as soon as it has been read.",
    );
  }
  if (!scene.view && scene.pair && !IS_LIVE) return unsavedNotice(scene);
  if (!scene.view) return !scene.evaluation.models.length && !scene.incident && noModelsNotice(scene);
  if (scene.view.period) return periodNotice(scene);
  if (isProductionShort(scene.view)) return shortNotice(scene.view);
  if ((scene.view.production ?? scene.view.overall)?.outcomes !== 0) return null;
  if (scene.view.whole?.outcomes) return emptyValueNotice(scene);
  return !isMostlyUnmatched(scene) && noOutcomesNotice(scene);
}

function sourceNotice(scene) {
  const problem = scene.evaluation.pipeline.source?.problem;
  if (problem) return notice("bad", "The source is down, so the numbers stand still", problem);
  return (
    isBehind(scene) &&
    notice(
      "",
      "These numbers are not current",
      "The windows end before the present. The pipeline card says why.",
    )
  );
}

export const panel = {
  id: "notices",
  place: "everywhere",
  draw: (scene) => [
    // Otherwise the headline or the overview heads the page.
    !scene.view && !scene.isOverview && html.h1({ class: "unseen" }, "No numbers to show"),
    scene.failure && unreachableNotice(scene.failure),
    scene.evaluation && sourceNotice(scene),
    scene.evaluation?.problems.map((problem) => notice(...problemNotice(problem))),
    unmatchedNotice(scene),
    scene.pair?.serving === false && !scene.isPast && retiredNotice(scene),
    emptinessNotice(scene),
  ],
};
