"""`streameval evaluate`: one table of scores and labels, as an evaluation of joined records."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, partial

from streameval.config.labels import is_missing_word, label_text
from streameval.config.root import Limits
from streameval.core.advice import number_text
from streameval.core.comparison.pairing import label_of
from streameval.core.confusion import FN, TP
from streameval.decoding.columns import Reason
from streameval.decoding.decoder import Decoder
from streameval.decoding.plan import Plan, StreamSpec
from streameval.engine.comparison import baseline_of
from streameval.engine.report import Report
from streameval.engine.view import views
from streameval.errors import ConfigError
from streameval.replay.needs import needs_of
from streameval.replay.options import NAME, EvaluateOptions, column_path
from streameval.replay.run import OnProgress, Replay, Result, read_files, scratch_folder
from streameval.replay.scale import LARGEST_SCORE, Scale, fit_scale
from streameval.replay.survey import TextSample
from streameval.sources.files.columns import RequiredColumns, Use
from streameval.sources.files.json_lines import locate_keys
from streameval.sources.files.messages import listed
from streameval.sources.files.opening import File, Kind, open_files, refuse_repeats
from streameval.sources.files.reading import has_column, read_values
from streameval.sources.protocol import Partition

_LONGEST = Limits().max_record_bytes
_FIRST_ROWS = 100
_STEP = re.compile(r"\[(-?\d{1,9})]|\.([^.\[\]]+)")
_WITHIN_A_COLUMN = re.compile(rf"([^.\[\]]+)((?:{_STEP.pattern})+)")


def evaluate_files(
    given: Sequence[str], options: EvaluateOptions, on_progress: OnProgress
) -> Result:
    """The files, and the parts in the folders, are one table."""
    low, high = options.score_range or (-LARGEST_SCORE, LARGEST_SCORE)
    any_score = Scale(low, high, threshold=low, thresholds=[low])
    # Wrong options are refused before a pipe is read to its end.
    options.config(column_path, any_score)
    with scratch_folder() as scratch:
        files = [file for name in given for file in open_files(name, scratch)]
        refuse_repeats(files)
        path_of, timeless = cache(partial(_path_in, files[0])), options.time is None
        if len(options.class_scores) == 1 and not options.classes:
            first = StreamSpec.of(options.config(path_of, any_score), NAME, "predictions")
            options = replace(options, classes=_numbered_classes(files[0], first.only("scores")))
        config = options.config(path_of, any_score)
        spec = StreamSpec.of(config, NAME, "predictions", timeless=timeless)
        rivals = [
            StreamSpec.of(
                options.config(path_of, any_score, n), NAME, "predictions", timeless=timeless
            )
            for n in range(1, len(options.scores))
        ]
        needs = needs_of(map(Plan, [spec, *rivals]))
        labels = TextSample(spec, [spec.paths["label"]])
        replay = Replay(
            config, NAME, scratch, lambda p: files[p.number], timeless=timeless, rivals=rivals
        )
        readings = (
            (file, read_values(file, Partition(NAME, number), needs, _LONGEST))
            for number, file in enumerate(files)
        )
        notes = read_files(readings, [replay.add, labels.add], on_progress)
        scale = fit_scale(replay.survey, options.thresholds, options.score_range)
        report, provenance = replay.finish(options.config(path_of, scale), on_progress)
    _refuse_unknown_baseline(report)
    own_notes = [*_label_notes(report, options, [*labels.texts]), *_scale_notes(options, scale)]
    provenance = replace(
        provenance,
        notes=[*own_notes, *provenance.notes],
        threshold_is_assumed=options.assumes_threshold,
    )
    present = {model.name[0] for model in report.models}
    absent = [column for column in options.score_models if column not in present]
    return Result([report], {NAME: provenance}, notes, absent)


def _refuse_unknown_baseline(report: Report) -> None:
    baseline = report.settings.compare.baseline
    if baseline and report.models and baseline_of(report) is None:
        known = listed([label_of(model.name) for model in report.models])
        raise ConfigError(f"no row has a score of the baseline {baseline!r}; there are {known}")


def _path_in(file: File, column: str) -> str:
    """A column's path. `probability[1]` and `a.b` look into one, unless one has that very name."""
    steps: list[str | int] = []
    within = _WITHIN_A_COLUMN.fullmatch(column)
    if within and has_column(file, within[1], _LONGEST) and not has_column(file, column, _LONGEST):
        column, steps = within[1], [name or int(index) for index, name in _STEP.findall(within[2])]
    if file.kind is Kind.JSON_LINES:
        # Tables' readers match names loosely, but a JSON line is read as a Kafka record is.
        needs = RequiredColumns({column: Use.TEXT}, [[column]])
        column = locate_keys(file, needs, _LONGEST).get(column, column)
    return column_path(column, *steps)


def _numbered_classes(file: File, spec: StreamSpec) -> list[str]:
    """0, 1, 2 and so on, if the first row with scores has a plain list of them."""
    decoder, needs = Decoder(spec), needs_of([Plan(spec)])
    for batch, *_ in read_values(file, Partition(NAME, 0), needs, _LONGEST):
        for records in batch:
            for seen in decoder.explain(replace(records, values=records.values[:_FIRST_ROWS])):
                if scores := seen.fields.get("scores"):
                    is_plain = isinstance(scores, list) and not isinstance(scores[0], dict)
                    return [*map(str, range(len(scores)))] if is_plain else []
    return []


def _scale_notes(options: EvaluateOptions, scale: Scale) -> Iterator[str]:
    if (scale.low, scale.high) != (0, 1) and options.assumes_threshold:
        low, high, guess = map(number_text, (scale.low, scale.high, scale.threshold))
        fitted = f"the scores go beyond [0, 1], so their range is [{low}, {high}] and "
        cure = "; set yours with --threshold"
        if models := options.assumed_probabilistic(scale):
            cure = f", as is 0.5 for {listed(models)}; set yours with --model-threshold"
        yield f"{'' if options.score_range else fitted}the threshold {guess} is a guess{cure}"


def _label_notes(report: Report, options: EvaluateOptions, texts: Sequence[str]) -> Iterator[str]:
    """Shows the label values when they are not what the options expect."""
    settings = report.settings
    values = sorted({*map(label_text, texts)})
    classes = {label_text(text) for text in texts if not is_missing_word(text)}
    if settings.task != "binary":
        if settings.classes and Reason.BAD_LABEL in report.streams["predictions"].rejected:
            yield (
                f"the classes are {listed(settings.classes)}, and the labels include "
                f"{listed(values)}; name the classes with --classes, in the order of --scores"
            )
        return
    others = sorted(classes.difference(settings.positive))
    task = "; to evaluate every class, give --task multiclass" * (len(classes) > 2)
    if settings.negative_values is not None:
        is_rejecting = Reason.BAD_LABEL in report.streams["predictions"].rejected
        if is_rejecting and not {*others} <= {*settings.negative}:
            cure = f"class them with --positive, --negative{task}"
            yield f"the labels include {listed(values)}; {cure}"
            return
    shares = [view.production.count(TP, FN) for view in views(report) if view.window == "all"]
    if options.positive and shares and not any(shares):
        yield f"no label is {listed(options.positive)}; they include {listed(values)}"
    elif len(others) > 1 and settings.negative_values is None:
        yield f"with no --negative, every other label is negative: {listed(others)}{task}"
