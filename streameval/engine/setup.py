"""From an evaluation's settings to what the aggregates are told."""

from collections.abc import Iterable

from streameval.config.evaluation import Evaluation
from streameval.core.aggregates.base import Setup
from streameval.core.bins import Grid
from streameval.core.class_outcomes import ClassRule
from streameval.core.windows import nested, usual_step
from streameval.decoding.input_fields import paths_of


def setup_of(
    settings: Evaluation, *, origin: int = 0, timeless: bool = False, edges: Iterable[float] = ()
) -> Setup:
    """`edges` are further edges of the score bins, beside the grid and the thresholds."""
    rules, production = settings.rules, settings.production
    lengths = [None] if timeless else settings.window_lengths.values()
    steps = {length: usual_step(length, rules.label_wait) for length in lengths}
    edges = [*settings.all_thresholds, *edges]
    has_class_scores = settings.predictions.scores is not None
    by_thresholds = has_class_scores and settings.task == "multilabel"
    own = tuple(sorted(settings.class_thresholds.items()))
    return Setup(
        rules=rules,
        grid=Grid.covering(rules.score_range, edges, production.inclusive),
        production=production,
        steps=nested(steps) if settings.flink else steps,
        origin=origin,
        timeless=timeless,
        has_events=settings.flink is None,
        already_joined=settings.labels is None,
        has_scores=settings.has_score,
        has_class_scores=has_class_scores,
        class_rule=ClassRule(production, own) if by_thresholds else None,
        fields=frozenset(key for stream in settings.streams.values() for key in paths_of(stream)),
        ranking=settings.ranking,
        has_segments=bool(settings.predictions.segments),
    )
