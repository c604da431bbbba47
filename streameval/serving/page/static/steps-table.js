// In a saved report: the table of `api/v1/timeline`, as CSV, from the timeline's steps.

import { Stretch, edgesAround, instantText } from "./steps.js";

const DAY_S = 86400;
const FIRST_MONDAY_S = 4 * DAY_S;
const CELLS = ["tp", "fp", "fn", "tn"];
const RATES = ["recall", "precision", "recall_lower", "recall_upper", "precision_lower", "precision_upper"];

function monthAround(time) {
  const date = new Date(1000 * time);
  return [0, 1].map((later) => Date.UTC(date.getUTCFullYear(), date.getUTCMonth() + later) / 1000);
}

/** The start and the end of the step that a time is in. */
function stepAround(time, step) {
  if (step === "month") return monthAround(time);
  const [length, origin] = { hour: [3600, 0], day: [DAY_S, 0], week: [7 * DAY_S, FIRST_MONDAY_S] }[step];
  const start = Math.floor((time - origin) / length) * length + origin;
  return [start, start + length];
}

/** A spreadsheet shows what follows an apostrophe, and does not run it. */
function cellText(cell) {
  if (typeof cell !== "string") return String(cell ?? "");
  const text = /^(\s*[=+@-]|[\t\r\n])/.test(cell) ? `'${cell}` : cell;
  return /[",\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

function numbersOf(stretch, sums, isClass) {
  const hasFlags = stretch.isBinary || isClass;
  const matrix = { ...stretch.matrix(sums), ...(!hasFlags && { tn: null }) };
  const money = stretch.settings.has_amounts && stretch.money(sums);
  return [
    ...Object.values(stretch.volume(sums, hasFlags)),
    ...[...CELLS, ...RATES].map((key) => matrix[key]),
    stretch.ripeness().matured,
    ...(money ? [...CELLS.map((c) => money.amount_confusion[c]), ...RATES.map((r) => money[`amount_${r}`])] : []),
  ];
}

/** `part` is a segment's name, or true for the classes. */
export function timelineCsv(evaluation, { step, byVersion, part, from, to }) {
  const { edges, versions } = evaluation.steps;
  const [start, end] = edgesAround(evaluation.steps, { from, to });
  const cuts = [start];
  for (let edge = start + 1; edge <= end; edge++) {
    if (edge === end || stepAround(edges[edge], step)[0] === edges[edge]) cuts.push(edge);
  }
  // Only where a chosen period cuts a step does its row begin or end within it.
  const timeOf = (edge) =>
    edge === 0
      ? stepAround(edges[0], step)[0]
      : edge === edges.length - 1
        ? stepAround(edges[edge] - 1, step)[1]
        : edges[edge];
  const groups = new Map();
  for (const each of versions) {
    const key = JSON.stringify(byVersion ? [each.model, each.version] : [each.model]);
    groups.set(key, [...(groups.get(key) ?? []), each]);
  }
  const rows = cuts.slice(1).flatMap((last, place) =>
    [...groups].flatMap(([key, own]) => {
      const stretch = new Stretch(evaluation, own, cuts[place], last);
      if (!stretch.whole.passed && !stretch.whole.flagged) return [];
      const names = [...[cuts[place], last].map(timeOf).map(instantText), ...JSON.parse(key)];
      if (part == null) return [[...names, ...numbersOf(stretch, stretch.whole, false)]];
      const parts = part === true ? stretch.classes() : stretch.values(part);
      return [...parts].map(([name, sums]) => [...names, name, ...numbersOf(stretch, sums, part === true)]);
    }),
  );
  const amounts = evaluation.settings.has_amounts ? [...CELLS, ...RATES].map((key) => `amount_${key}`) : [];
  const [first, rest] = [["start", "end", "model"], ["predictions", "flagged", ...CELLS, ...RATES, "matured", ...amounts]];
  const isTaken = [...first, ...rest, "version", "class"].includes(part);
  const by = [byVersion && "version", part === true ? "class" : isTaken ? `segments.${part}` : part];
  const lines = [[...first, ...by.filter(Boolean), ...rest], ...rows].map((row) => row.map(cellText).join());
  return `\ufeff${lines.join("\r\n")}\r\n`;
}
