"""Values that are valid, but probably not what was meant: near misses, and merged classes."""

from collections.abc import Iterable

from streameval.decoding.columns import Handling, Remark
from streameval.decoding.faults import Losses
from streameval.decoding.lookalikes import resembled
from streameval.decoding.plan import Plan, StreamSpec
from streameval.decoding.text import MAX_NAME_LENGTH

_MOST_REMEMBERED = 20_000
"""Values of one stream. It bounds memory and time when a field holds free text."""
_MOST_REMARKS = 10
_LISTS = {"label": ("positive", "negative"), "decision": ("flagged", "passed")}


class Doubts:
    """Watches the distinct values of one stream, and remarks once on each that is in doubt."""

    def __init__(self, plan: Plan, spec: StreamSpec) -> None:
        self._fields, self._listed, self._spell = plan.fields, spec.listed, spec.spell
        self._seen: set[tuple[str, str]] = set()
        self._spellings: dict[tuple[str, str], str] = {}
        self._remarks: list[Remark] = []
        self._new_spellings: dict[str, str] = {}
        self._room = _MOST_REMARKS

    def note_values(self, key: str, texts: Iterable[str]) -> None:
        """Of a binary label or decision, where a value that is not listed counts as negative."""
        listed = self._listed.get(key, ())
        for text in texts if listed else ():
            is_other = 0 < len(text) <= MAX_NAME_LENGTH and text not in listed
            if is_other and self._is_new(key, text) and (meant := resembled(text, listed)):
                positive, negative = _LISTS[key]
                self._remark(
                    key,
                    f"has {text!r}, which looks like {meant!r} but counts as {negative}; "
                    f"if it means the same, add it to {self._spell(positive)}",
                )

    def note_spelling(self, key: str, name: str, spelled: str) -> None:
        """Of a class. Two spellings in one field may be two classes, as `a` and `A` can be."""
        if self._is_new(key, spelled):
            first = self._spellings.setdefault((key, name), spelled)
            if first != name:
                self._new_spellings[name] = first
            if first != spelled:
                self._remark(
                    key,
                    f"has both {first!r} and {spelled!r}, which count as one class; if they are "
                    f"two, list all the classes in {self._spell('classes')}",
                )

    def note_gap(self, key: str) -> None:
        """Of a list of scores that has a null."""
        if self._is_new(key, ""):
            self._remark(key, "lacks some classes' scores, which then count as the lowest")

    def hand_over(self, losses: Losses) -> None:
        """Adds what is new since the last call."""
        losses.remarks += self._remarks
        losses.spellings |= self._new_spellings
        self._remarks, self._new_spellings = [], {}

    def _is_new(self, key: str, text: str) -> bool:
        if (key, text) in self._seen or len(self._seen) >= _MOST_REMEMBERED:
            return False
        self._seen.add((key, text))
        return True

    def _remark(self, key: str, cause: str) -> None:
        if self._room:
            self._room -= 1
            self._remarks.append(Remark(key, Handling.DOUBTED, f"{self._fields[key].text} {cause}"))
