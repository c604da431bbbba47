"""Our functions, and the mistakes that a path is refused for."""

import re

import pytest

from streameval.errors import ConfigError
from tests.decoding.support import decoder, records


def evaluated(path, value):
    """What the path gives, or the cause of its failure."""
    reading = decoder(id="`1`", score="`1`", segments={"s": path})
    [seen], remarks = reading.explain(records(value)), reading.decode(records(value)).remarks
    return remarks[0].cause if remarks else seen.fields["segments.s"]


@pytest.mark.parametrize(
    ("path", "value", "expected"),
    [
        ("at(value, `-1`)", [4, 5], 5),
        ("at(value, `2`)", [4, 5], None),
        ("at(value.scores, value.best)", {"scores": {"a": 4}, "best": "a"}, 4),
        ("index_of(value, 'b')", ["a", "b"], 1),
        ("index_of(value, 'c')", ["a", "b"], None),
        ("reshape(value, `2`)", [1, None, 3, 4], [[1, None], [3, 4]]),
        ("split(value, ';')", "a;;b\r\n", ["a", "", "b"]),
        ("from_json(value).a", '{"a": 1}', 1),
        ("from_json(value).a", {"a": 1}, 1),
        ("from_json(from_base64(value))", "WzFd\n", [1]),
        ("complement(value)", "0.9", 0.1),
        ("sigmoid(value)", 1000, 1),
        ("sigmoid(value)", -1, pytest.approx(0.268941421)),
        *(
            ("bucket(value.n, `[0.5, 10, 100]`)", {"n": number}, name)
            for number, name in [
                *((-1, "<0.5"), (0.5, "0.5-10"), (10, "10-100"), ("99.9", "10-100")),
                *((100, ">=100"), (None, None), ("", None), ("NA", None), (float("nan"), None)),
            ]
        ),
        ("big_endian(from_base64(value))", "////8A==", -16),
        ("to_number(connect_decimal(value, `2`))", "/w==", -0.01),
        ("if(value.ok, 'yes', from_base64(value.text))", {"ok": 0, "text": "?"}, "yes"),
        ("if(value.ok, 'yes', 'no')", {}, "no"),
        ("not_null(value.a, value.b)", {"a": False, "b": True}, False),
        *((f"{name}(value.absent)", {}, None) for name in ("complement", "from_json", "length")),
    ],
)
def test_functions(path, value, expected):
    assert evaluated(path, value) == expected


@pytest.mark.parametrize(
    ("path", "value", "cause"),
    [
        ("at(value, `0`)", "private", "fails in at()"),
        ("reshape(value, `2`)", ["private", 2, 3], "does not fall into rows"),
        ("reshape(value, `2`)", [["private"], [2]], "does not fall into rows"),
        ("from_json(value)", "private", "fails in from_json(): its argument is not JSON"),
        ("from_base64(value)", "private!", "is not base64"),
        ("big_endian(value)", "private", "is not 2, 4 or 8 bytes long"),
        ("complement(value)", "private", "is text that is not a number"),
        ("bucket(value, `[1]`)", "private", "fails in bucket(): its argument is text"),
        ("abs(value)", "private", "gives the wrong type to abs()"),
    ],
)
def test_a_failure_is_explained_without_the_payload(path, value, cause):
    found = evaluated(path, value)
    assert cause in found
    assert "private" not in found


@pytest.mark.parametrize(
    ("path", "fix"),
    [
        ("score", "did you mean `value.score`"),
        ("$.score", "write `value` in place of `$`"),
        ("header.id", "or `headers`"),
        ("headers.ce-id", "needs double quotes"),
        ("value.test != true", "put it in backticks: `true`"),
        ("value.rows[?ok == True]", "put it in backticks: `true`"),
        ("value.kind == click", "the text 'click' in single quotes"),
        ('value.kind == "click"', "the text 'click' in single quotes"),
        ("value.live && !value.flags.test", "write `!(a.b)`"),
        ("value.n > 5", "numbers go in backticks"),
        *((path, "no arithmetic") for path in ("value.p / 100", "1 - value.p", "value.a*value.b")),
        *((path, "`score_range`") for path in ("-value.p", "value.p[0]+`1`", "1-value.p")),
        ("headers.ce-id || value.a[*].b", "needs double quotes"),
        ("bucket(value.n, [10, 100])", "goes in backticks, as in `[10, 100]`"),
        *((f"bucket(value.n, `{e}`)", "rising numbers") for e in ("[]", "[2, 1]", '["a"]', "5")),
        ("value.a = 'x'", "the operators are"),
        ("fromjson(value.a)", "did you mean from_json()?"),
        ("at(value.a)", "at() takes 2 arguments, not 1"),
        ("row.score", "exists only for the rows"),
        ("value.a[::0]", "step cannot be 0"),
        ("@", "a path starts with one of"),
        ("", "is not JMESPath"),
        pytest.param("(" * 5000 + "value" + ")" * 5000, "nested too deeply", id="deep"),
    ],
)
def test_a_wrong_path_is_refused_with_its_fix(path, fix):
    with pytest.raises(
        ConfigError, match=r"evaluations\.e\.predictions\.where: .*" + re.escape(fix)
    ):
        decoder(where=path)
