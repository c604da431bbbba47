"""Values that were probably meant as one of a list, but are not spelled as it is."""

import re
import unicodedata
from collections.abc import Collection
from difflib import SequenceMatcher

_TYPO_LIKENESS = 0.8
"""One wrong letter in five."""
_SHORTEST_WORD = 3
_LONGEST_ENDING = 12
"""As in `blocked` or `block (manual)`. A longer ending may be free text, which is never quoted."""
_NEGATION = re.compile(r"(not|non|no|un|in|il|im|ir|dis|anti)")
_SYNONYMS = ({"1", "true", "yes", "t", "y"}, {"0", "false", "no", "f", "n"})


def resembled(value: str, listed: Collection[str]) -> str | None:
    """The first listed value that another nearly matches. All are label text.

    >>> [resembled(value, ["block", "1"]) for value in ("block.", "blok", "blocked", "true")]
    ['block', 'block', 'block', '1']
    >>> [resembled(value, ["block", "1"]) for value in ("unblock", "allow", "-1", "10")]
    [None, None, None, None]
    """
    return next((other for other in listed if _is_near(value, other)), None)


def bare(text: str) -> str:
    """A text without accents, spaces or punctuation. A number keeps its sign and its point.

    >>> bare("hate_speech.") == bare("hate speech"), bare("'01'"), bare("-1.5")
    (True, '1', '-1.5')
    """
    text = unicodedata.normalize("NFKD", text)
    if number := re.fullmatch(r"[^\w-]*?(-?)0*(\d+?(?:[.,]\d*[1-9])?)(?:[.,]0*)?\W*", text):
        return number[1] + number[2]
    return "".join(filter(str.isalnum, text)) or text


def _is_near(value: str, other: str) -> bool:
    if len(value) > len(other) + _LONGEST_ENDING:
        return False
    value, other = bare(value), bare(other)
    if value == other or any({value, other} <= words for words in _SYNONYMS):
        return True
    shorter, longer = sorted((value, other), key=len)
    if len(shorter) < _SHORTEST_WORD or re.sub(r"\d", "", value) == re.sub(r"\d", "", other):
        return False
    if _NEGATION.fullmatch(longer.removesuffix(shorter)):
        return False
    is_typo = SequenceMatcher(None, value, other).ratio() >= _TYPO_LIKENESS
    return is_typo or longer.startswith(shorter)
