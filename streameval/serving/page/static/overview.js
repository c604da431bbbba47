// Every evaluation on one line, those that are failing first.

import { ask } from "./data.js";
import { html } from "./dom.js";
import { counted, exactly, moment, percent, shownName } from "./format.js";
import { isBehind } from "./health.js";

const MESSAGES_AT_MOST = 2;
// From worst to best.
const STATES = {
  Stopped: "bad",
  Failing: "bad",
  "Source down": "bad",
  Warning: "warn",
  Behind: "warn",
  "No data": "",
  "Not measured": "",
  Fine: "good",
};

const rankOf = (state) => Object.keys(STATES).indexOf(state);

/** Its number is of the time since it began, and the one beside it is of a window. */
function dated({ message, since }, now) {
  return since == null ? message : `Since ${moment(since, now)}: ${message}`;
}

/** Pairs of a state and its cause, the worst first. */
function troubles(evaluation, wallTime) {
  const { incidents = [], problems = [], pipeline, models, not_measured } = evaluation;
  return [
    ...incidents.map((each) => [each.severity === "warning" ? "Warning" : "Failing", dated(each, wallTime)]),
    pipeline.source?.problem && ["Source down", pipeline.source.problem],
    ...problems.map(({ message }) => ["Warning", message]),
    isBehind({ evaluation, wallTime }) && ["Behind", "Its windows end before the present."],
    not_measured && [models.length ? "Not measured" : "No data", not_measured],
  ]
    .filter(Boolean)
    .sort(([a], [b]) => rankOf(a) - rankOf(b));
}

function entries({ evaluations, stopped, wallTime }) {
  const entry = ({ name, tags }, found) => ({
    name,
    tags: Object.entries(tags ?? {}).map((pair) => pair.join("=")),
    state: found[0]?.[0] ?? "Fine",
    messages: found.map(([, message]) => message),
  });
  return [
    ...stopped.map((each) => entry(each, [["Stopped", each.fault]])),
    ...evaluations.map((each) => entry(each, troubles(each, wallTime))),
  ].sort((a, b) => rankOf(a.state) - rankOf(b.state) || a.name.localeCompare(b.name));
}

function numbers({ evaluation, model, version, window, recall, precision }, { settings, windows }) {
  const { seconds } = windows.find(({ name }) => name === window) ?? {};
  const period = seconds ? `over ${exactly(seconds)}` : "over all outcomes";
  const average = settings.task !== "binary" && "macro averages";
  const view = [model !== evaluation && shownName(model), version === "*" ? "all versions" : version, average, period];
  return html.div(
    { class: "numbers" },
    html.dl(
      html.div(html.dt("Recall"), html.dd(percent(recall))),
      html.div(html.dt("Precision"), html.dd(percent(precision))),
    ),
    html.p({ class: "hint" }, html.bdi(view.filter(Boolean).join(" · "))),
  );
}

function line({ name, tags, state, messages }, summary, evaluation) {
  const more = messages.length - MESSAGES_AT_MOST;
  return html.li(
    { "data-key": name },
    html.span({ class: `badge ${STATES[state]}` }, state),
    html.div(
      html.a({ href: `?${new URLSearchParams({ evaluation: name })}` }, html.bdi(name)),
      tags.map((tag) => [" ", html.bdi({ class: "hint tag" }, tag)]),
      messages.slice(0, MESSAGES_AT_MOST).map((message) => html.p(message)),
      more > 0 && html.p({ class: "hint" }, `And ${more} more.`),
    ),
    summary && evaluation && numbers(summary, evaluation),
  );
}

function refusedFile({ name, problem }) {
  return html.li(
    { "data-key": name },
    html.span({ class: "badge warn" }, "File refused"),
    html.div(html.strong(html.bdi(name)), html.p(problem)),
  );
}

function tagPicker(all, chosen) {
  const tags = new Set([...all.flatMap(({ tags }) => tags), chosen].filter(Boolean).sort());
  const option = (tag) => html.option({ value: tag, selected: tag === chosen }, tag);
  return html.label(
    { class: "picker", hidden: !tags.size },
    html.span("Tag"),
    html.select(
      { name: "tag", "aria-label": "Tag" },
      html.option({ value: "", selected: !chosen }, "Any"),
      [...tags].map(option),
    ),
  );
}

function verdict(shown) {
  if (!shown.length) return "No evaluation has this tag";
  const troubled = shown.filter(({ state }) => ["bad", "warn"].includes(STATES[state])).length;
  const all = counted(shown.length, "evaluation");
  const unmeasured = shown.filter(({ state }) => STATES[state] === "").length;
  if (!troubled) return `${all}, none failing${unmeasured ? `, ${unmeasured} not measured` : ""}`;
  return `${troubled} of ${all} ${troubled === 1 ? "needs" : "need"} attention`;
}

function overview(scene, answer) {
  const [all, { tag }] = [entries(scene), scene.wanted];
  const shown = all.filter(({ tags }) => !tag || tags.includes(tag));
  const summaryOf = ({ name }) => answer?.summaries.find(({ evaluation }) => evaluation === name);
  const listed = ({ name }) => scene.evaluations.find((each) => each.name === name);
  return [
    html.header(html[scene.view ? "h2" : "h1"](verdict(shown)), tagPicker(all, tag)),
    html.ul(
      scene.listing.refused_files?.map(refusedFile),
      shown.map((entry) => line(entry, summaryOf(entry), listed(entry))),
    ),
  ];
}

export const panel = {
  id: "overview",
  class: "card",
  place: "overview",
  parameters: ["tag"],
  // The list must stand without its numbers, as when every evaluation has stopped.
  load: () => ask("summaries").catch(() => null),
  draw: overview,
};
