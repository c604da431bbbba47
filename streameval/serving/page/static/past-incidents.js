// The incidents that have ended, the newest first.

import { html } from "./dom.js";
import { course, keyOf, link } from "./incidents.js";

const ENDED_IN_SIGHT = 5;

function endedIncident(incident, scene) {
  const [tone, severity] = incident.severity === "critical" ? ["bad", "Critical"] : ["warn", "Warning"];
  return html.li(
    { "data-key": keyOf(incident) },
    html.p(html.span({ class: `badge ${tone}` }, severity), " ", html.bdi(incident.message)),
    incident.explanation && html.p(html.bdi(incident.explanation)),
    html.p({ class: "hint" }, course(incident, scene), " ", link(incident, scene)),
  );
}

export const panel = {
  id: "past-incidents",
  class: "card",
  draw(scene) {
    const all = scene.loaded.incidents?.data?.incidents ?? [];
    const ended = all.filter(({ resolved_at }) => resolved_at !== null);
    const list = (some) => html.ul(some.map((each) => endedIncident(each, scene)));
    const older = ended.slice(ENDED_IN_SIGHT);
    return (
      ended.length > 0 && [
        html.h2("Past incidents"),
        list(ended.slice(0, ENDED_IN_SIGHT)),
        older.length > 0 && html.details(html.summary(`${older.length} older`), list(older)),
      ]
    );
  },
};
