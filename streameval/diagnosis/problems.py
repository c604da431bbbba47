"""The findings that the service would have, had it read only the sample."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from streameval.config.root import Config
from streameval.core.clocks import CLOCK_TOLERANCE
from streameval.decoding.categories import text_column
from streameval.decoding.text import name_text
from streameval.diagnosis.sample import StreamSample
from streameval.engine.evaluator import Evaluator
from streameval.engine.findings import Finding, LabelSample, findings_of
from streameval.engine.findings.remarks import Remarks, offset_of
from streameval.engine.join import EventJoin
from streameval.engine.setup import setup_of
from streameval.state.store import Store


def sample_findings(config: Config, name: str, streams: Sequence[StreamSample]) -> list[Finding]:
    remarks = Remarks(offset_of)
    now, setup = streams[0].now, replace(setup_of(config.evaluations[name]), has_events=True)
    # Each stream's own section has already shown its rejections.
    make_join = partial(EventJoin, on_rejection=lambda *rejections: None)
    with TemporaryDirectory() as folder, closing(Store(Path(folder))) as store:
        evaluator = Evaluator(config, name, store, make_join, setup)
        for arrival in (arrival for stream in streams for arrival in stream.arrivals):
            remarks.add(arrival)
            evaluator.join.count([arrival], latest=now + CLOCK_TOLERANCE)
        evaluator.advance(now)
        report = evaluator.report()
    ids: dict[str, list[str]] = {
        stream.name: [entry.fields["id"] for entry in stream.accepted if stream.plan.id]
        for stream in streams
    }
    texts, _ = text_column([entry.fields["label"] for entry in streams[-1].events], name_text, "")
    labels = LabelSample(filter(None, map(texts.values.__getitem__, texts.codes)))
    return [*remarks.findings(), *findings_of(replace(report, sampled_ids=ids), labels)]
