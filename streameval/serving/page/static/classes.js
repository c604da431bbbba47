// The classes from worst to best. Each opens as a binary view of it against the rest.

import { choose, linkTo } from "./address.js";
import { hasAnswer } from "./data.js";
import { html } from "./dom.js";
import { amount, outcomesNoun, shownName } from "./format.js";
import { legend } from "./plot.js";
import { RANKINGS, rankingTable, worstFirst } from "./segments.js";

const ROWS_AT_FIRST = 12;

/** A saved report holds the views of its worst classes only. */
export function classLink({ query }, name) {
  const text = html.bdi(shownName(name));
  if (name === query.class || !hasAnswer("view", { ...query, class: name })) return text;
  return html.a({ href: linkToClass(name) }, text);
}

/** A threshold or a confusion that was chosen for one class means nothing for the next. */
export function linkToClass(name) {
  return linkTo({ class: name, threshold: null, actual: null, predicted: null });
}

function ranking(scene) {
  const { view, wanted } = scene;
  const rankBy = wanted.class_rank === "precision" ? "precision" : "recall";
  const [showAll, sought] = [wanted.classes === "all", (wanted.find ?? "").trim().toLowerCase()];
  const isLong = view.classes.name.length > ROWS_AT_FIRST;
  const rows = worstFirst(view.classes, rankBy).filter(
    (row) => !isLong || shownName(view.classes.name[row]).toLowerCase().includes(sought),
  );
  return [
    html.header(
      html.div(
        html.h2("Classes, worst first"),
        html.p(
          { class: "hint" },
          `Support is the ${outcomesNoun(scene.evaluation.settings)} that are of the class. `,
          "Ordered by the top of the interval, so that a few unlucky ones do not lead.",
          view.classes.name.some((name) => !hasAnswer("view", { ...scene.query, class: name })) &&
            " To stay small, this report has a page only for the classes with a link.",
        ),
      ),
      html.input({
        type: "search",
        name: "find",
        value: wanted.find,
        hidden: !isLong,
        placeholder: "Find a class",
        "aria-label": "Find a class",
        autocomplete: "off",
      }),
    ),
    rankingTable(view.classes, showAll ? rows : rows.slice(0, ROWS_AT_FIRST), {
      title: "Class",
      nameOf: (row) => classLink(scene, view.classes.name[row]),
      counts: ["Support", view.classes.support],
      overall: view.overall[rankBy],
      rankBy,
      parameter: "class_rank",
    }),
    rows.length
      ? legend(["point", RANKINGS[rankBy]], ["band", "95% interval"], ["floor upright", "Macro average"])
      : html.p({ class: "hint" }, "No class has that in its name."),
    rows.length > ROWS_AT_FIRST &&
      html.button(
        { name: "classes", value: !showAll && "all", class: "action" },
        showAll ? "Show the worst only" : `Show all ${amount(rows.length)}`,
      ),
  ];
}

export const panel = {
  id: "classes",
  class: "card",
  parameters: ["class_rank", "classes", "find"],
  draw: (scene) => scene.view?.overall?.outcomes && scene.view.classes.name.length > 0 && ranking(scene),
  on: { input: ({ target }) => choose({ find: target.value || null }, { gradual: true }) },
};
