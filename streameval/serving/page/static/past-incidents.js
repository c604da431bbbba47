// The incidents that have ended, and the problems that withheld verdicts, the newest first.

import { html } from "./dom.js";
import { course, keyOf, link, timeOf } from "./incidents.js";
import { problemTitle, withCode } from "./problems.js";

const ENDED_IN_SIGHT = 5;

function badgeOf({ severity, ending }) {
  if (ending === "disproved") return ["", "Disproved"];
  return severity === "critical" ? ["bad", "Critical"] : ["warn", "Warning"];
}

function endedIncident(incident, scene) {
  const [tone, severity] = badgeOf(incident);
  return html.li(
    { "data-key": keyOf(incident) },
    html.p(html.span({ class: `badge ${tone}` }, severity), " ", html.bdi(incident.message)),
    incident.explanation && html.p(html.bdi(incident.explanation)),
    html.p({ class: "hint" }, course(incident, scene), " ", link(incident, scene)),
  );
}

function endedProblem(problem, scene) {
  const { since, until, withholds, message } = problem;
  return html.li(
    { "data-key": `${problem.problem} ${since}` },
    html.p(
      html.span({ class: "badge warn" }, "Problem"),
      ` There was no verdict on ${withholds.join(" or ")} from `,
      [timeOf(since, scene), " to ", timeOf(until, scene), "."],
    ),
    html.p({ class: "hint" }, "At the time: ", html.b(problemTitle(problem)), ". ", withCode(message)),
  );
}

function section(title, items) {
  const older = items.slice(ENDED_IN_SIGHT);
  return (
    items.length > 0 && [
      html.h2(title),
      html.ul(items.slice(0, ENDED_IN_SIGHT)),
      older.length > 0 && html.details({ "data-key": title }, html.summary(`${older.length} older`), html.ul(older)),
    ]
  );
}

export const panel = {
  id: "past-incidents",
  class: "card",
  draw(scene) {
    const { incidents = [], past_problems = [] } = scene.loaded.incidents?.data ?? {};
    const ended = incidents.filter(({ resolved_at }) => resolved_at !== null);
    return [
      section("Past incidents", ended.map((each) => endedIncident(each, scene))),
      section("Past problems with the data", past_problems.map((each) => endedProblem(each, scene)).reverse()),
    ];
  },
};
