"""The families of a job's cells: the sets of outcomes that `core.cases.Cases` names."""

from dataclasses import dataclass

from streameval.config.evaluation import Evaluation
from streameval.core.timeline.cells import Cell


@dataclass(frozen=True)
class Family:
    """Some of the predictions, which are counted in the windows and may be in the timeline too."""

    name: str
    first_cell: Cell | None = None
    """In the timeline, the cell of those that were passed and are negative."""
    has_score_bins: bool = True
    """Whether the windows have the whole on the fine grid."""
    has_window_segments: bool = False
    has_timeline_segments: bool = False


MADE = Family("made", Cell.PASSED, has_window_segments=True, has_timeline_segments=True)
LABELLED = Family("labelled", has_score_bins=False)
"""Those of `MADE` that have a label. On the fine grid, each late label would rewrite a cell."""
OBSERVABLE = Family("observable", Cell.OBSERVABLE_PASSED, has_score_bins=False)
OUTCOMES = Family("outcomes", Cell.TN, has_window_segments=True, has_timeline_segments=True)
PROVISIONAL = Family("provisional", has_window_segments=True)
BY_VALUE = Family("by_value", Cell.TN_AMOUNT, has_timeline_segments=True)
WITHOUT_AMOUNT = Family(
    "without_amount", Cell.NO_AMOUNT, has_score_bins=False, has_timeline_segments=True
)
FIRST_LABELS = Family("first_labels", has_score_bins=False)
DATED_BY_OUTCOME = {family.name for family in (OUTCOMES, BY_VALUE, WITHOUT_AMOUNT)}


def families_of(settings: Evaluation) -> list[Family]:
    wanted = {
        MADE: True,
        LABELLED: True,
        OBSERVABLE: settings.predictions.outcome_weight is not None,
        OUTCOMES: True,
        PROVISIONAL: settings.rules.missing_is_negative,
        BY_VALUE: settings.has_amounts,
        WITHOUT_AMOUNT: settings.has_amounts,
        FIRST_LABELS: True,
    }
    return [family for family, is_wanted in wanted.items() if is_wanted]
