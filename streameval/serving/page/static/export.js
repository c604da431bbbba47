// The timeline as a table to download.

import { IS_LIVE, apiAddress } from "./data.js";
import { html } from "./dom.js";
import { isLong } from "./long-view.js";
import { timelineCsv } from "./steps-table.js";

const STEPS = ["hour", "day", "week", "month"];
const DEFAULT_STEP = "day";

/** By title, what the rows are split by. `part` is a segment's name, or true for the classes. */
function splits({ timeline, settings }) {
  const parts = [null, ...(settings.task === "binary" ? [] : [true]), ...timeline.segments];
  const hasVersions = timeline.models.some(({ version }) => version);
  const all = parts.flatMap((part) => [false, true].slice(0, 1 + hasVersions).map((byVersion) => ({ byVersion, part })));
  const names = ({ byVersion, part }) => [byVersion && "version", part === true ? "class" : part].filter(Boolean);
  return new Map(all.map((split) => [names(split).join() || "model", split]));
}

function requestOf({ evaluation, wanted, view }) {
  const step = STEPS.find((each) => each === wanted.export_step) ?? DEFAULT_STEP;
  const by = splits(evaluation).has(wanted.export_by) ? wanted.export_by : "model";
  const [from, to] = [view.period?.from, view.period?.to].map((time) => time?.toString());
  return { step, by, from, to };
}

function saveCsv(scene) {
  const { by, ...request } = requestOf(scene);
  const text = timelineCsv(scene.evaluation, { ...request, ...splits(scene.evaluation).get(by) });
  const href = URL.createObjectURL(new Blob([text], { type: "text/csv" }));
  html.a({ href, download: `${scene.evaluation.name}-by-${request.step}-${by.replace(",", "-")}.csv` }).click();
  setTimeout(() => URL.revokeObjectURL(href));
}

function exportCard(scene) {
  const { evaluation } = scene;
  const request = requestOf(scene);
  const menu = (name, title, choices, chosen) =>
    html.div(
      { class: "picker" },
      html.span(title),
      html.select({ name, "aria-label": title }, choices.map((value) => html.option({ value, selected: value === chosen }, value))),
    );
  const query = { ...request, evaluation: evaluation.name, by: request.by === "model" ? null : request.by };
  const link = (title) => html.a({ href: apiAddress("timeline", { ...query, format: title.toLowerCase() }) }, title);
  return [
    html.h2("Export"),
    menu("export_step", "A row for each", STEPS, request.step),
    menu("export_by", "Split by", [...splits(evaluation).keys()], request.by),
    IS_LIVE ? ["CSV", "Parquet"].map(link) : html.button({ id: "save-csv", class: "action" }, "CSV"),
  ];
}

export const panel = {
  id: "export",
  class: "card",
  parameters: ["export_step", "export_by"],
  draw: (scene) => isLong(scene) && exportCard(scene),
  on: { click: ({ target }, scene) => target.id === "save-csv" && saveCsv(scene) },
};
