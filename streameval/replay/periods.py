"""`--from`, `--to` and `--export`: past periods of what a file command has counted."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from streameval.config.values import instant_text
from streameval.core.types import HOUR
from streameval.decoding.times import parse_time
from streameval.engine.past.formats import write_whole, writer_for
from streameval.engine.past.period import Period
from streameval.engine.past.spans import Past, Span
from streameval.engine.past.subjects import every_version, model_versions
from streameval.engine.past.table import Table, TableRequest, timeline_table
from streameval.engine.report import Report
from streameval.errors import ConfigError


@dataclass(frozen=True)
class PeriodOptions:
    """As they were typed."""

    start: str | None = None
    end: str | None = None
    export: Path | None = None
    step: str | None = None
    by: Sequence[str] = ()

    @property
    def has_period(self) -> bool:
        return self.start is not None or self.end is not None

    @property
    def request(self) -> TableRequest:
        return TableRequest(self.step, self.by, self.start, self.end, prefix="--")

    def check(self, inputs: Sequence[str | Path], output_format: str, *, gate: bool) -> None:
        """Refuses what cannot work, before the counting, which may be long."""
        self.request.checked_step()
        for option, text in (("--from", self.start), ("--to", self.end)):
            try:
                if text is not None:
                    parse_time(text)
            except ValueError as error:
                raise ConfigError(f"{option} {text!r} {error}") from None
        if self.has_period and gate:
            raise ConfigError("--gate judges the whole of the files; leave out --from and --to")
        if self.has_period and output_format == "prometheus":
            raise ConfigError("the metrics are of windows; with --from or --to use table or json")
        if self.export is None:
            if self.step or self.by:
                raise ConfigError("--step and --by shape the table of --export; give that too")
            return
        writer_for(self.export, "--export")
        if self.export.exists() and any(
            Path(i).exists() and self.export.samefile(i) for i in inputs
        ):
            raise ConfigError(f"--export {str(self.export)!r} would overwrite an input")

    def span_of(self, report: Report) -> Span | None:
        """The period that was chosen, if one was."""
        if not self.has_period:
            return None
        return _timed_past(report).span(self.start, self.end, prefix="--")

    def table_of(self, reports: Sequence[Report]) -> Table | None:
        """What is to be exported. With several evaluations, a first column names them."""
        if self.export is None:
            return None
        tables = {
            report.name: timeline_table(_timed_past(report), self.request) for report in reports
        }
        if len(tables) == 1:
            return tables[reports[0].name]
        sizes = [len(table["start"]) for table in tables.values()]
        names = dict.fromkeys(name for table in tables.values() for name in table)
        return {"evaluation": np.array([*tables], object).repeat(sizes)} | {
            name: np.concatenate(
                [
                    t.get(name, np.full(n, np.nan))
                    for t, n in zip(tables.values(), sizes, strict=True)
                ]
            )
            for name in names
        }


def _timed_past(report: Report) -> Past:
    if report.watermark is None:
        raise ConfigError(
            "--from, --to and --export go by the predictions' times, and these have none; "
            "name their column with --time, or with `predictions.time`"
        )
    return Past.of(report)


def periods_of(report: Report, span: Span) -> Iterator[Period]:
    """Each version that predicted in the span, after all of its model's if it has several."""
    past = Past.of(report)
    versions = model_versions(past).values()
    active = [each for each in versions if span.overlaps(each.first_seen, each.last_seen + 1)]
    for model in sorted({each.name[0] for each in active}):
        own = [each for each in active if each.name[0] == model]
        together = [every_version(past, model)] if len(own) > 1 else []
        yield from (Period(report, subject, span) for subject in [*together, *own])


def write_table(table: Table, request: TableRequest, file: Path) -> str:
    """Gives a sentence on what was written."""
    write_whole(file, writer_for(file, "the file")(table))
    rows, is_day = len(table["start"]), table["end"] - table["start"] > HOUR
    words = f"Wrote {rows:,} row{'s' * (rows != 1)} to {file}."
    if request.step == "hour" and is_day.any():
        since = instant_text(int(table["end"][is_day].max()))
        words += f" Before {since} only whole days are held, so those rows are days."
    return words
