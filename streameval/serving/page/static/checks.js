// How each check of the view stands and why, and what people have told the checks.

import { PRODUCTION, ask } from "./data.js";
import { html } from "./dom.js";
import { counted, moment } from "./format.js";
import { withCode } from "./problems.js";

const STANDINGS = {
  failing: ["bad", "Failing"],
  undecided: ["", "Undecided"],
  passing: ["good", "Passing"],
};

const isWhole = (check) => check.segment === null && check.class === null;

function line(check) {
  const [tone, word] = STANDINGS[check.standing];
  return html.li(
    { "data-key": check.check },
    html.span({ class: `badge ${tone}` }, word),
    html.code(check.check),
    html.p(html.bdi(withCode(check.reason))),
  );
}

/** The checks of the segment values and classes, of which each shows its own on its page. */
function tally(checks) {
  const count = (standing) => checks.filter((each) => each.standing === standing).length;
  const counts = Object.keys(STANDINGS).filter(count).map((each) => `${count(each)} ${each}`);
  const parts = [
    checks.some((each) => each.segment !== null) && "segment values",
    checks.some((each) => each.class !== null) && "classes",
  ];
  const all = counted(checks.length, "check");
  return `Its ${parts.filter(Boolean).join(" and ")} have ${all}: ${counts.join(", ")}. Open one to see its own.`;
}

function accepted({ excluded, usual_since }, now) {
  return [
    ...excluded.map(({ from, to, reason }) => [
      html.b(`Excluded from ${moment(from, now)} to ${moment(to, now)}`),
      reason && [": ", html.bdi(reason)],
      ". Those predictions are counted and shown, but prove nothing.",
    ]),
    usual_since !== null && [
      html.b(`A new level was accepted from ${moment(usual_since, now)}`),
      withCode(", by `usual_since`. Nothing earlier is usual, for drops or for decay."),
    ],
  ].filter(Boolean);
}

function draw({ view, wallTime }, answer) {
  if (!answer || !view) return null;
  const isOwn = (check) => ["segment", "segment_value", "class"].every((key) => check[key] === (view[key] ?? null));
  const own = answer.checks.filter(isOwn);
  const ofParts = isWhole({ segment: view.segment ?? null, class: view.class ?? null })
    ? answer.checks.filter((check) => !isWhole(check))
    : [];
  return [
    html.h2("Checks", view.version === "*" && [" of version ", html.bdi(answer.checks[0]?.model_version)]),
    own.length ? html.ul(own.map(line)) : html.p({ class: "hint" }, "No check is set for this view."),
    ofParts.length > 0 && html.p({ class: "hint" }, tally(ofParts)),
    accepted(answer, wallTime).map((words) => html.p({ class: "hint accepted" }, words)),
  ];
}

export const panel = {
  id: "checks",
  class: "card",
  load({ evaluation, pair, wanted }) {
    // They stand as they do now, which says nothing of a period that the reader has chosen.
    if (wanted.from || wanted.to) return null;
    // Nobody runs the model at a threshold that was only assumed, so nothing passes or fails there.
    if (PRODUCTION.isAssumed) return null;
    // A page of all versions together shows those of the one that serves. A retired one has none.
    const fits = (each) => each.model === pair?.model && ["*", each.version].includes(pair.version);
    const { model, version } = evaluation.models.find(fits) ?? {};
    return model == null ? null : ask("checks", { evaluation: evaluation.name, model, version });
  },
  draw,
};
