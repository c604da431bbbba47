"""Amounts of money as people write them: with a currency, thousands separators and either mark."""

import re
from collections.abc import Sequence, Set
from typing import NamedTuple

_SIGNS = "$\xa2-\xa5\u058f\u060b\u09f3\u0e3f\u17db\u20a0-\u20c0\ufdfc\uffe0\uffe1\uffe5\uffe6"
_WORDS = (
    "kr|kr\\.|z\u0142|k\u010d|ft|fr\\.|rs|rs\\.|rp|rm|lei|\u5186|\u5143|\uc6d0|euros?|eur|usd|gbp"
)
_MULTIPLES = "MIO|MLN|MRD|MIL|BLN|TSD"
_CURRENCY = rf"[A-Z]{{0,3}}[{_SIGNS}]|(?!{_MULTIPLES})[A-Z]{{3}}|(?i:{_WORDS})|R"
_AMOUNT = re.compile(
    rf"(?P<minus>[-\u2212(])?\+?\s*(?P<before>{_CURRENCY})?\s*(?P<inner_minus>[-\u2212(])?\s*"
    r"(?P<digits>[0-9][0-9.,'\u2019\s]*?|[.,][0-9]+)(?:[.,][-\u2013]{1,2})?(?P<last_minus>[-)])?"
    rf"\s*(?P<after>{_CURRENCY})?\)?"
)
_WHOLE = re.compile(r"\d*|[1-9]\d{0,2}(\D)(?:\d{2,3}\1)*\d{3}")
_CODES = {"\u20ac": "EUR", "EURO": "EUR", "EUROS": "EUR", "\xa3": "GBP", "$": "USD", "US$": "USD"}
_THREE_DECIMALS = {"BHD", "IQD", "JOD", "KWD", "LYD", "OMR", "TND"}
_ALWAYS_POINT = {"USD", "GBP"}
_LONGEST = 60


class AmbiguousError(ValueError):
    """An amount has two readings, which are the arguments, and choosing would be a guess."""


class CurrencyError(ValueError):
    """An amount cannot be added to the earlier ones."""


class Amount(NamedTuple):
    """What a text says. `1.250` has a reading for each decimal mark, and `12.50` only one."""

    readings: dict[str, str]
    """As a program would write the number, by the decimal mark that the text then has."""
    currency: str


class MoneyColumn:
    """Reads one column's amounts. Those that show their decimal mark decide those that do not.

    >>> column, texts = MoneyColumn(), ["1.250 \u20ac", "EUR 12,50"]
    >>> column.learn(texts), column.read(texts[0], usual_marks=set())
    (True, '1250')
    """

    def __init__(self) -> None:
        self._marks: set[str] = set()
        self._has_whole_numbers = False
        self.currency = ""
        """The first that was read."""

    def learn(self, texts: Sequence[str]) -> bool:
        """Says whether any of the texts needs `read`, as opposed to being a plain number."""
        others = r"[^0-9.]" if self._marks == {"."} else r"[^0-9]"
        if not re.search(others, "".join(texts)):
            self._has_whole_numbers |= any(text.isdigit() and text != "0" for text in texts[:1000])
            return False
        for amount in filter(None, map(_amount, set(texts))):
            if len(amount.readings) == 1:
                self._marks.update(amount.readings)
            elif amount.readings["."] == amount.readings[","] != "0":
                self._has_whole_numbers = True
        return True

    def read(self, text: str, usual_marks: Set[str]) -> str:
        """The number as a program would write it. A text that is no amount stays as it is.

        `usual_marks` are the decimal marks of the numbers in other columns. Raises
        `AmbiguousError` or `CurrencyError`.
        """
        if (amount := _amount(text)) is None:
            return text
        self.currency = self.currency or amount.currency
        if amount.currency not in ("", self.currency):
            raise CurrencyError(
                f"is in {amount.currency}, and earlier amounts are in {self.currency}; "
                "convert them to one currency"
            )
        numbers = sorted({*amount.readings.values()}, key=len)
        if len(numbers) == 1:
            return numbers[0]
        whole, fraction = numbers
        marks = self._marks
        if not marks and amount.currency and amount.currency not in _THREE_DECIMALS:
            usual = {"."} if amount.currency in _ALWAYS_POINT else usual_marks
            if self._has_whole_numbers or [*map(amount.readings.get, usual)] == [whole]:
                return whole
        elif len(chosen := {amount.readings[mark] for mark in marks or usual_marks}) == 1:
            # Amounts that are either whole or have three decimals are probably all whole.
            is_likely = marks or chosen == {whole} or not self._has_whole_numbers
            if is_likely:
                return chosen.pop()
        raise AmbiguousError(whole, fraction)


def _amount(text: str) -> Amount | None:
    found = _AMOUNT.fullmatch(text.strip()) if len(text) <= _LONGEST else None
    if not found:
        return None
    signs = [sign.upper().rstrip(".") for sign in found.group("before", "after") if sign]
    # In `$5 CAD` the code says more than the sign.
    currency = _CODES.get(signs[-1], signs[-1]) if signs else ""
    minus = "-" * any(found.group("minus", "inner_minus", "last_minus"))
    readings = {}
    for mark in ".,":
        whole, has_mark, fraction = found["digits"].partition(mark)
        if _WHOLE.fullmatch(whole) and (fraction.isdigit() or not has_mark):
            readings[mark] = minus + re.sub(r"\D", "", whole) + f".{fraction}" * bool(has_mark)
    return Amount(readings, currency) if readings else None
