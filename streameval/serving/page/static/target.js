// In a report whose threshold was only assumed: the threshold that meets the reader's target.

import { linkTo } from "./address.js";
import { byId, html } from "./dom.js";
import { notice } from "./notices.js";

function targetNotice({ threshold, message }) {
  const link = threshold !== null && html.a({ href: linkTo({ threshold }) }, "Try this threshold");
  return notice("", message, link);
}

export const panel = {
  id: "target",
  draw: ({ evaluation, view }) =>
    view?.segment === null &&
    !view.period &&
    evaluation.provenance?.targets
      .filter(({ model, version }) => model === view.model && ["*", version].includes(view.version))
      .map(targetNotice),
  on: { click: ({ target }) => target.closest("a") && byId("explorer").scrollIntoView() },
};
