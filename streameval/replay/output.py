"""What the two file commands write: results on stdout, progress and notes on stderr."""

import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

from streameval.engine.past.spans import Span
from streameval.errors import ConfigError, StreamevalError
from streameval.replay.document import render_json
from streameval.replay.gate import judge
from streameval.replay.periods import PeriodOptions, write_table
from streameval.replay.run import OnProgress, Result
from streameval.replay.terminal import paragraphs
from streameval.sources.files.messages import printable

_UNLIMITED_WIDTH = 1000


@contextmanager
def progress_bar() -> Iterator[OnProgress]:
    """A progress bar on a terminal. It appears once a file takes several batches, and then goes."""
    bar = Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TimeElapsedColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    )

    def show(doing: str, share: float | None) -> None:
        if [task.description for task in bar.tasks] != [doing]:
            for task_id in bar.task_ids:
                bar.remove_task(task_id)
            bar.add_task(doing, total=None if share is None else 1)
        bar.update(bar.task_ids[0], completed=share, refresh=share == 1)
        if share is not None and share < 1 and sys.stderr.isatty():
            bar.start()

    try:
        yield show
    finally:
        if bar.live.is_started:
            bar.stop()


def check_html_target(html: Path | None, inputs: Sequence[str | Path]) -> None:
    """Refuses a page that could not be written, before the work, which may be long."""
    if html is None:
        return
    name = printable(str(html))
    if html.is_dir() or not html.parent.is_dir():
        raise ConfigError(f"--html {name}: give a file in a folder that exists")
    if html.exists() and any(Path(given).exists() and html.samefile(given) for given in inputs):
        raise ConfigError(f"--html {name} would overwrite an input; give another name")


def publish(result: Result, output_format: str, html: Path | None, period: PeriodOptions) -> None:
    """Writes a result. Raises `StreamevalError` when the files gave no usable event."""
    spans: dict[str, Span] = {}
    table = None
    if result.has_events:
        spans = {r.name: span for r in result.reports if (span := period.span_of(r))}
        table = period.table_of(result.reports)
        if output_format == "table":
            _print_tables(result, spans)
        elif output_format == "json":
            sys.stdout.buffer.write(render_json(result.reports, spans))
        else:
            # This and the page bring in web servers, which are slow to import.
            from streameval.serving.rendering import render

            sys.stdout.buffer.write(render(result.reports))
        sys.stdout.flush()
    # Last, so that they do not scroll away.
    for note in result.all_notes:
        print(f"streameval: {printable(note)}", file=sys.stderr)
    if not result.has_events:
        rejected = any(s.rejected for r in result.reports for s in r.streams.values())
        cause = "every row was rejected" if rejected else "the input is empty or wholly left out"
        raise StreamevalError(f"found no usable event: {cause}")
    if table is not None and period.export is not None:
        written = write_table(table, period.request, period.export)
        print(f"streameval: {printable(written)}", file=sys.stderr)
    if html is not None:
        from streameval.serving.page.standalone import render_html

        provenance = {
            name: replace(own, notes=[*own.notes, *result.notes], chosen=spans.get(name))
            for name, own in result.provenance.items()
        }
        try:
            html.write_text(render_html(result.reports, provenance), encoding="utf-8")
        except OSError as error:
            name = printable(str(html))
            raise StreamevalError(f"cannot write {name}: {error.strerror}") from None


def publish_gate(result: Result) -> int:
    """Says on stderr why the gate is open or shut, and returns the exit status."""
    status, reasons = judge(result.reports, result.empty_columns)
    for reason in reasons:
        print(f"streameval: {printable(reason)}", file=sys.stderr)
    return status


def _print_tables(result: Result, spans: Mapping[str, Span]) -> None:
    console = Console(width=None if sys.stdout.isatty() else _UNLIMITED_WIDTH)
    with console.capture() as captured:
        for report in result.reports:
            provenance = replace(result.provenance[report.name], chosen=spans.get(report.name))
            for paragraph in paragraphs(report, provenance):
                console.print(paragraph)
                console.line()
    text = "\n".join(line.rstrip() for line in captured.get().rstrip().splitlines()) + "\n"
    sys.stdout.buffer.write(text.encode(console.encoding, "backslashreplace"))
