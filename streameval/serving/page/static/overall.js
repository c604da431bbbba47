// A model with several classes in one sentence, or which of its classes the page has opened.

import { linkToClass } from "./classes.js";
import { html } from "./dom.js";
import { amount, counted, decimal, percent, shownName } from "./format.js";
import { modelName, period, where } from "./headline.js";
import { unmatchedFact } from "./health.js";

function summary(scene) {
  const { view, evaluation } = scene;
  const { outcomes, accuracy, cohen_kappa, log_loss, f1, micro } = view.overall;
  if (!outcomes) return html.h1(modelName(view), " has no outcomes", where(view), period(scene));
  const verdict =
    view.task === "multiclass"
      ? [" chose the right class for ", html.b(percent(accuracy)), " of "]
      : [" found ", html.b(percent(micro.recall)), " of the true classes in "];
  const classes = view.classes.name.length;
  const facts = [
    view.version === "*" && "All versions",
    classes > 0 && `${amount(classes)} class${classes === 1 ? "" : "es"}`,
    evaluation.settings.weighted && "weighted",
    `${classes ? "macro" : "micro"} F1 ${percent(f1)}`,
    view.task === "multilabel" && `micro precision ${percent(micro.precision)}`,
    cohen_kappa != null && `Cohen’s kappa ${decimal(cohen_kappa)}`,
    log_loss != null && `log loss ${decimal(log_loss)}`,
    !view.period && unmatchedFact(scene),
  ];
  return [
    html.h1(modelName(view), verdict, counted(outcomes, "outcome"), where(view), period(scene)),
    html.p({ class: "facts" }, facts.filter(Boolean).join(" · ")),
  ];
}

function opened({ view, incident }) {
  return html.nav(
    { "aria-label": "Classes" },
    incident?.class == null && [html.a({ href: linkToClass(null) }, "All classes"), " › "],
    html.b(html.bdi(shownName(view.class))),
    " against the rest",
  );
}

export const panel = {
  id: "overall",
  viewParameters: ["class"],
  stale: ({ view }) => (view.task === "binary" ? ["class"] : []),
  draw: (scene) => (scene.view?.class != null ? opened(scene) : scene.view?.overall && summary(scene)),
};
