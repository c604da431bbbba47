// Narrowing the page to one segment value, and the way back.

import { linkTo } from "./address.js";
import { hasAnswer } from "./data.js";
import { html } from "./dom.js";
import { percent, shownName } from "./format.js";
import { notice } from "./notices.js";

export function hasPage({ query }, segment, segment_value) {
  return hasAnswer("view", { ...query, segment, segment_value });
}

/** A value's name, as a link to its own page wherever there is one. */
export function segmentLink(scene, segment, segment_value) {
  const name = html.bdi(shownName(segment_value));
  if (!hasPage(scene, segment, segment_value)) return name;
  return html.a({ href: linkTo({ segment, segment_value }) }, name);
}

function narrowingNotice({ segment, segment_value, whole, overall }, incident) {
  const a = overall ? "a macro" : "a";
  const title = ["Only where ", html.bdi(segment), " is ", html.bdi(shownName(segment_value))];
  return notice(
    "",
    title,
    whole?.outcomes > 0 &&
      `The whole model has ${a} recall of ${percent(whole.recall)} and ${a} precision of ${percent(whole.precision)}. `,
    incident?.segment == null && html.a({ href: linkTo({ segment: null, segment_value: null }) }, "Show the whole model"),
  );
}

export const panel = {
  id: "narrowing",
  viewParameters: ["segment", "segment_value"],
  draw: ({ view, incident }) => view?.segment != null && narrowingNotice(view, incident),
};
