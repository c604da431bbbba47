// Production by value: recall and precision by amount, and what the errors cost.

import { html } from "./dom.js";
import { amount, counted, percent } from "./format.js";

export function figure(title, value, note) {
  return html.div(html.dt(title), html.dd(html.strong(value), html.span({ class: "hint" }, note)));
}

function shareByAmount(title, money, name) {
  const { [name]: share, [`${name}_lower`]: lower, [`${name}_upper`]: upper } = money;
  const note = share === null ? "Undefined" : lower !== null && `95% interval ${percent(lower)} to ${percent(upper)}`;
  return figure(title, percent(share), note);
}

function byAmount(money) {
  const { tp, fp, fn } = money.amount_confusion;
  return [
    shareByAmount("Recall by amount", money, "amount_recall"),
    shareByAmount("Precision by amount", money, "amount_precision"),
    figure("Amount missed", amount(fn), `${amount(tp)} caught, ${amount(fp)} flagged wrongly`),
  ];
}

function costOfErrors({ money, advice }) {
  const cheapest = advice.cost?.threshold;
  const note =
    cheapest != null &&
    `${amount(money.best_threshold_cost)} at the cheapest threshold, ${cheapest}`;
  return figure("Cost of the errors", amount(money.cost), note);
}

export const panel = {
  id: "money",
  class: "card",
  draw: ({ view }) =>
    view?.money?.amount_confusion && [
      html.h2("By value"),
      html.dl(byAmount(view.money), view.money.cost !== null && costOfErrors(view)),
      view.money.outcomes_without_amount > 0 &&
        html.p(
          { class: "hint" },
          `Left out, for lack of an amount: ${counted(view.money.outcomes_without_amount, "outcome")}.`,
        ),
    ],
};
