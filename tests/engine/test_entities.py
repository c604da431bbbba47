"""`predictions.entity` reaches the outcomes as a hash, and rejects nothing."""

from typing import ClassVar

import pytest
from typer.testing import CliRunner

from streameval.cli.main import app
from streameval.core.aggregates.base import KINDS, Aggregate
from streameval.core.events import fingerprint

USER = {"entity": "value.user"}


@pytest.fixture
def seen():
    """The entity of each outcome that an aggregate was given, by its score."""
    entities = {}

    class Entities(Aggregate, frozen=True):
        kind: ClassVar = "entities/1"

        @classmethod
        def wanted(cls, setup):
            return [cls()] if "entity" in setup.fields else []

        def entries(self, cases):
            outcomes = cases.outcomes
            entities.update(zip(outcomes["score"], outcomes["entity"].tolist(), strict=True))
            yield outcomes.entries(0)

    yield entities
    del KINDS[Entities.kind]


def test_only_a_hash_is_saved_and_it_meets_a_later_label(engine_with, seen, tmp_path):
    users = ["ada@example.org", 17, "17", 17.0, None, "", "NULL", {"a": 1}, "x" * 5000]
    predictions = [{"id": n, "score": n / 10, "user": user} for n, user in enumerate(users)]
    engine = engine_with(predictions=USER)
    engine.feed(predictions, []).commit().restart()
    engine.feed([], [{"id": n, "label": 1} for n in range(len(users))]).commit()

    expected = [fingerprint("ada@example.org"), *[fingerprint("17")] * 3, 0, 0, 0, 0, 0]
    assert [seen[n / 10] for n in range(len(users))] == expected
    assert not any(b"ada@" in file.read_bytes() for file in tmp_path.rglob("*") if file.is_file())


def test_an_evaluation_without_the_key_says_so(engine_with, seen):
    engine_with().feed([{"id": 1, "score": 0.5, "user": "ada"}], [{"id": 1, "label": 1}])
    assert not seen


def test_evaluate_reads_its_column_as_text(seen, tmp_path):
    file = tmp_path / "scores.csv"
    file.write_text("score,label,User Id\n0.1,1,007\n0.2,0,7e1\n0.3,1,\n0.4,0,NA\n")
    options = ["--score", "score", "--label", "label", "--entity", "user_id"]
    assert CliRunner().invoke(app, ["evaluate", str(file), *options]).exit_code == 0
    assert seen == {0.1: fingerprint("007"), 0.2: fingerprint("7e1"), 0.3: 0, 0.4: 0}
