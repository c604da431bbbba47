// The pipeline's health as findings: a tone, a plain statement, and the detail behind it.

import { amount, counted, exactly, fullTime, percent, roughly } from "./format.js";
import { hasProblem } from "./problems.js";

const BEHIND_S = 60;
const NOTABLY_UNMATCHED = 0.05;

const REJECTION_WORDS = {
  undecodable: "could not be decoded",
  missing_field: "lacked a field",
  bad_score: "had a bad score",
  bad_label: "had an unknown label",
  bad_decision: "had an unknown decision",
  bad_amount: "had a bad amount",
  bad_time: "had a bad time",
  bad_weight: "had a bad weight",
  future: "dated in the future",
  late: "came too late",
  too_large: "too large",
  too_many_events: "over the limit for one id",
};

function total(numbers) {
  return numbers.reduce((sum, number) => sum + number, 0);
}

export function isBehind({ evaluation, wallTime }) {
  if (wallTime == null || evaluation.time === null) return false;
  return wallTime - evaluation.time > BEHIND_S;
}

function toneOf(scene, problem) {
  return hasProblem(scene, problem) ? "bad" : "";
}

export function rejections({ streams }) {
  return Object.entries(streams).flatMap(([stream, { rejected }]) =>
    Object.entries(rejected)
      .filter(([, count]) => count)
      .map(([reason, count]) => ({
        count,
        words: `${counted(count, stream.slice(0, -1))} ${REJECTION_WORDS[reason] ?? reason}`,
      })),
  );
}

function sourceFinding(scene) {
  const {
    time,
    pipeline: { source, joined_here },
  } = scene.evaluation;
  if (!source) return null;
  if (source.problem) return ["bad", "The source is down", source.problem];
  if (source.clock_skew_seconds) {
    const jump = `This machine's clock jumped by ${roughly(Math.abs(source.clock_skew_seconds))}`;
    return ["bad", jump, "The windows follow it only once a record's timestamp agrees."];
  }
  const origin = joined_here ? "" : "Flink joins the events, and sends only the counts. ";
  const lag = source.lag_records ? `${counted(source.lag_records, "record")} still to read.` : "";
  if (time === null) return ["", "Starting to read", origin + lag];
  if (!isBehind(scene)) return ["good", "Up to date", origin + lag];
  const detail = `${origin}The windows end at ${fullTime(time)}. ${lag}`;
  return ["bad", `Behind by ${roughly(scene.wallTime - time)}`, detail];
}

function streamFindings({ evaluation: { pipeline }, wallTime }) {
  return Object.entries(pipeline.streams).map(
    ([stream, { events, duplicates, last_event_time }]) => {
      if (!events) return ["", `No ${stream} ${pipeline.source ? "yet" : "were read"}`, ""];
      const corrections = stream === "labels" && pipeline.corrected_labels;
      const pending = stream === "predictions" && pipeline.pending_predictions;
      const age = wallTime == null ? null : wallTime - last_event_time;
      const details = [
        age !== null && `The newest is ${roughly(age)} old.`,
        pending && `${amount(pending)} can still get a label.`,
        duplicates && `${counted(duplicates, "duplicate")} counted once.`,
        corrections && `${counted(corrections, "correction")} applied.`,
      ];
      return [
        "",
        `${counted(events, stream.slice(0, -1))} read in all`,
        details.filter(Boolean).join(" "),
      ];
    },
  );
}

/** How many events were rejected, and their share. */
export function rejectedShare({ streams }) {
  const counts = Object.values(streams).map((s) => [total(Object.values(s.rejected)), s.events]);
  const [rejected, accepted] = [0, 1].map((kind) => total(counts.map((each) => each[kind])));
  return { rejected, accepted, share: rejected / (rejected + accepted) };
}

function rejectionFinding(scene) {
  const { pipeline } = scene.evaluation;
  const found = rejections(pipeline);
  const { rejected, accepted } = rejectedShare(pipeline);
  if (!rejected) return accepted && ["good", "No event was rejected", ""];
  return [
    toneOf(scene, "many_rejections"),
    `${counted(rejected, "event")} rejected`,
    `${found.map(({ words }) => words).join(", ")}.`,
  ];
}

function lossFinding(scene) {
  const { lost_records: lost } = scene.evaluation.pipeline;
  const detail = "Kafka deleted them before they were read.";
  return lost && [toneOf(scene, "records_lost"), `${counted(lost, "record")} lost`, detail];
}

function delayFinding({ evaluation: { settings }, view }) {
  const { label_delay_median_seconds: median, label_delay_p95_seconds: slow } = view?.signals ?? {};
  if (median == null || settings.already_joined) return null;
  const wait = exactly(settings.label_wait_seconds);
  const detail = `95% come within ${roughly(Math.max(slow, 1))}. The longest wait allowed is ${wait}.`;
  return ["", `A label typically takes ${roughly(median)}`, detail];
}

function coverageFinding(scene) {
  const {
    evaluation: { settings },
    view,
  } = scene;
  if (!view?.signals?.predictions || settings.already_joined) return null;
  const {
    predictions,
    predicted_positive_ratio,
    label_coverage: { positive, negative, any },
  } = view.signals;
  if (any !== undefined) {
    return ["", `${counted(predictions, "prediction")} in this window`, `${percent(any)} have a label.`];
  }
  const shares = [
    positive !== null && `${percent(positive)} of the flagged`,
    negative !== null && `${percent(negative)} of the unflagged`,
  ];
  return [
    toneOf(scene, "label_coverage_biased"),
    `${counted(predictions, "prediction")} in this window, ${percent(predicted_positive_ratio)} flagged`,
    `${shares.filter(Boolean).join(" and ")} have a label.`,
  ];
}

/** For the headline, whose numbers leave these labels out. A few are always on their way. */
export function unmatchedFact({ window: { labels, unmatched_labels: unmatched } }) {
  return (
    unmatched > NOTABLY_UNMATCHED * labels &&
    `${amount(unmatched)} of ${counted(labels, "label")} ${unmatched === 1 ? "is" : "are"} unmatched`
  );
}

function unmatchedFinding(scene) {
  if (!scene.window?.unmatched_labels) return null;
  const { labels, unmatched_labels } = scene.window;
  const some = `${amount(unmatched_labels)} of this window's ${counted(labels, "label")}`;
  if (hasProblem(scene, "labels_too_late")) return ["bad", `${some} came too late to count`, ""];
  const wait = exactly(scene.evaluation.settings.label_wait_seconds);
  const detail = `None with the same id was made within ${wait} of them.`;
  return [toneOf(scene, "labels_not_matching"), `No prediction for ${some}`, detail];
}

function fillFinding({ evaluation, window }) {
  if (!window || evaluation.time === null || window.fill_ratio > 0.99) return null;
  const statement = `The window is ${Math.floor(100 * window.fill_ratio)}% full`;
  return ["", statement, "Its shortest counts cover only that much of it."];
}

export function findings(scene) {
  const checks = [
    sourceFinding,
    lossFinding,
    rejectionFinding,
    unmatchedFinding,
    fillFinding,
    coverageFinding,
    delayFinding,
  ];
  return [...checks.map((check) => check(scene)), ...streamFindings(scene)].filter(Boolean);
}
