// In a saved report: which files the numbers come from, and what was noticed while reading them.

import { html } from "./dom.js";
import { amount, fullTime, percent } from "./format.js";
import { rejectedShare } from "./health.js";
import { notice } from "./notices.js";

/** Fewer rejected rows than this share are only counted, in the input card. */
const WORTH_THE_TOP = 0.01;

/** Any more letters of column names would push the result off a phone's first screen. */
const MOST_LETTERS_LISTED = 160;

const lines = (texts) => texts.map((text) => html.span({ class: "line" }, html.bdi(text)));

function rejectionNotice({ pipeline, provenance }) {
  const { rejected, accepted } = rejectedShare(pipeline);
  const share = rejected / (provenance.compared_rows ?? rejected + accepted);
  const extent = provenance.compared_rows ? " for every model" : "";
  const title = `${amount(rejected)} of the rows (${percent(share)}) did not count${extent}`;
  return share > WORTH_THE_TOP && notice("", title, lines(provenance.rejections));
}

/** `value.score` is the column `score`. Any other path is shown as it was written. */
function columnName(path) {
  const [, name] = path.match(/^value\.(\w+|"[^"\\]*")$/) ?? [];
  return name?.replaceAll('"', "") ?? path;
}

function sources({ files, fields, period }) {
  const fact = (title, ...words) => html.div(html.dt(title), html.dd(words));
  const columns = (byField) =>
    Object.entries(byField).map(([field, paths], index) => [
      index > 0 && ", ",
      field === `segment ${columnName(paths[0])}` ? "segment " : `${field} `,
      paths.map((path, place) => [place > 0 && " and ", html.code(columnName(path))]),
    ]);
  const folded = (byField) => {
    const { length } = Object.values(byField).flat().map(columnName).join();
    if (length <= MOST_LETTERS_LISTED) return columns(byField);
    return html.details(html.summary("Show the list"), columns(byField));
  };
  const streams = Object.entries(fields);
  return html.dl(
    { class: "sources" },
    fact(files.length === 1 ? "File" : "Files", html.bdi(files.join(", "))),
    streams.map(([stream, paths]) =>
      fact(streams.length === 1 ? "Columns" : `Columns of ${stream}`, folded(paths)),
    ),
    period && fact("Period", `${fullTime(period[0])} to ${fullTime(period[1])}`),
  );
}

export const panel = {
  id: "provenance",
  draw: ({ evaluation }) =>
    evaluation.provenance && [
      rejectionNotice(evaluation),
      evaluation.provenance.notes.length > 0 &&
        notice("", "Worth a look", lines(evaluation.provenance.notes)),
      sources(evaluation.provenance),
    ],
};
