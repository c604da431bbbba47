"""`streameval evaluate`: one table of scores and labels, as an evaluation of joined records."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from streameval.config.labels import is_missing_word, label_text
from streameval.core.advice import number_text
from streameval.core.comparison.pairing import label_of
from streameval.decoding.plan import Plan, StreamSpec
from streameval.engine.comparison import baseline_of
from streameval.engine.findings import LabelSample
from streameval.engine.report import Report
from streameval.errors import ConfigError
from streameval.replay.layout import LONGEST, FileLayout
from streameval.replay.needs import needs_of
from streameval.replay.options import NAME, EvaluateOptions, Layout
from streameval.replay.run import OnProgress, Replay, Result, read_files, scratch_folder
from streameval.replay.scale import LARGEST_SCORE, Scale, fit_scale
from streameval.sources.files.messages import listed
from streameval.sources.files.opening import open_files, refuse_repeats
from streameval.sources.files.reading import read_values
from streameval.sources.protocol import Partition


def evaluate_files(
    given: Sequence[str], options: EvaluateOptions, on_progress: OnProgress
) -> Result:
    """The files, and the parts in the folders, are one table."""
    low, high = options.score_range or (-LARGEST_SCORE, LARGEST_SCORE)
    any_score = Scale(low, high, threshold=low, thresholds=[low])
    # Wrong options are refused before a pipe is read to its end.
    options.config(Layout(options), any_score)
    with scratch_folder() as scratch:
        files = [file for name in given for file in open_files(name, scratch)]
        refuse_repeats(files)
        layout, timeless = FileLayout(options, files[0]), options.time is None
        configs = [options.config(layout, any_score, n) for n in range(len(options.models))]
        specs = [StreamSpec.of(each, NAME, "predictions", timeless=timeless) for each in configs]
        needs = needs_of(map(Plan, specs))
        replay = Replay(
            configs[0],
            NAME,
            scratch,
            lambda p: files[p.number],
            timeless=timeless,
            rivals=specs[1:],
        )
        readings = (
            (file, read_values(file, Partition(NAME, number), needs, LONGEST))
            for number, file in enumerate(files)
        )
        notes = read_files(readings, [replay.add], on_progress)
        scale = fit_scale(replay.survey, options.thresholds, options.score_range)
        report, provenance = replay.finish(options.config(layout, scale), on_progress)
    report = replace(
        report,
        models_are_columns=bool(options.model_columns),
        given_thresholds=options.given_thresholds,
    )
    _refuse_unknown_baseline(report)
    own_notes = [
        *layout.notes,
        *_other_labels(report, replay.labels),
        *_scale_notes(options, scale),
    ]
    provenance = replace(
        provenance,
        notes=[*own_notes, *provenance.notes],
        threshold_is_assumed=options.assumes_threshold,
    )
    present = {model.name[0] for model in report.models}
    absent = [column for column in options.model_columns if column not in present]
    return Result([report], {NAME: provenance}, notes, absent)


def _refuse_unknown_baseline(report: Report) -> None:
    baseline = report.settings.compare.baseline
    if baseline and report.models and baseline_of(report) is None:
        known = listed([label_of(model.name) for model in report.models])
        raise ConfigError(f"no row has a score of the baseline {baseline!r}; there are {known}")


def _scale_notes(options: EvaluateOptions, scale: Scale) -> Iterator[str]:
    if (scale.low, scale.high) != (0, 1) and options.assumes_threshold:
        low, high, guess = map(number_text, (scale.low, scale.high, scale.threshold))
        fitted = f"the scores go beyond [0, 1], so their range is [{low}, {high}] and "
        cure = "; set yours with --threshold"
        if models := options.assumed_probabilistic(scale):
            cure = f", as is 0.5 for {listed(models)}; set yours with --model-threshold"
        yield f"{'' if options.score_range else fitted}the threshold {guess} is a guess{cure}"


def _other_labels(report: Report, labels: LabelSample) -> Iterator[str]:
    """With --positive alone, a third class becomes negative, which a configuration would mean."""
    settings = report.settings
    classes = {label_text(text) for text in labels if not is_missing_word(text)}
    others = sorted(classes.difference(settings.positive))
    if settings.negative_values is None and 1 < len(others) < len(classes):
        yield (
            f"with no --negative, every other label is negative: {listed(others)}; "
            "to evaluate every class, give --task multiclass"
        )
