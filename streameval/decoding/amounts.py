"""Amounts: numbers, or money as text, all in one currency."""

from typing import Any

import numpy as np

from streameval.core.types import Array
from streameval.decoding.faults import Fault, Faults
from streameval.decoding.frame import Column
from streameval.decoding.numbers import number_column
from streameval.sources.money import AmbiguousError, CurrencyError, MoneyColumn

MAX_AMOUNT = 1e15


class AmountReader:
    """Converts one stream's amounts. The first currency that it sees is the stream's."""

    def __init__(self) -> None:
        self._column = MoneyColumn()

    def __call__(self, values: Column) -> tuple[Array, Faults]:
        """An event that has no usable amount is saved with 0, so an amount of 0 is saved as -1."""
        if self._column.learn([value for value in values if type(value) is str]):
            values = [self._number(value) if type(value) is str else value for value in values]
        amounts, faults = number_column(values, 0, MAX_AMOUNT)
        amounts = np.where(amounts == 0, -1, amounts)
        amounts[list(faults)] = 0
        return amounts, {p: fault for p, fault in faults.items() if not fault.is_missing}

    def _number(self, text: str) -> Any:
        if "%" in text:
            return Fault("is a percentage")
        try:
            return self._column.read(text, usual_marks={"."})
        except AmbiguousError:
            cause = "has a mark that may be a decimal point or part thousands; write it as 1250.00"
            return Fault(cause, is_ambiguous=True)
        except CurrencyError as error:
            return Fault(str(error), is_ambiguous=True)
