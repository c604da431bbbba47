"""The contract's rules for values. Each is tried alone, and as the odd one among good values."""

from decimal import Decimal

import pytest
from prometheus_client import CollectorRegistry, Gauge, generate_latest
from prometheus_client.parser import text_string_to_metric_families

from streameval.core.events import fingerprint
from streameval.decoding.columns import Reason
from tests.decoding.support import decoder, expanded, hashed, ids_of, reasons, records, table

GOOD = {"id": "a", "score": 0.5, "label": 1, "model": "m", "version": "1", "c": "PT", "w": 2}
PATHS = {"label": "value.label", "model": "value.model", "version": "value.version"}
PATHS |= {"id": "value.id", "weight": "value.w", "segments": {"c": "value.c"}}
MISSING = Reason.MISSING_FIELD


@pytest.fixture(params=[0, 3], ids=["alone", "among others"])
def read(request):
    """One column's value for an event with these fields, or the reason that it was rejected."""

    def value_of(column, evaluation=None, **fields):
        others = [GOOD] * request.param
        decoded = decoder(evaluation=evaluation, **PATHS).decode(records(GOOD | fields, *others))
        assert len(decoded.record) + decoded.rejected.total() == 1 + len(others)
        return reasons(decoded).get(0) or column(decoded)[0]

    return value_of


@pytest.mark.parametrize(
    ("given", "text"),
    [
        *((17, "17"), (17.0, "17"), ("17.0", "17.0"), ("017", "017"), (" a ", " a ")),
        *((1.5, "1.5"), (2**70 + 1, str(2**70 + 1)), ("\ud800", "\ud800"), (0, "0")),
    ],
)
def test_ids_compare_as_text(read, given, text):
    assert [read(ids_of, id=given)] == hashed(text)


@pytest.mark.parametrize(
    ("given", "reason"),
    [(None, MISSING), ("", MISSING), ([1], MISSING), ("x" * 4097, "too_large")],
    ids=["null", "empty", "list", "long"],
)
def test_unusable_ids(read, given, reason):
    assert read(ids_of, id=given) == reason


def test_a_composite_id_is_its_parts_joined():
    batch = records({"a": "x", "b": 2.0, "score": 1}, {"a": "x", "score": 1})
    decoded = decoder(id=["value.a", "value.b"]).decode(batch)
    assert (ids_of(decoded), reasons(decoded)) == (hashed("x:2"), {1: MISSING})


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        *((0, 0), (1, 1), (0.1, 0.1), ("0.1", 0.1), (" 1e-3\n", 0.001), ("\xa0.5", 0.5)),
        *((None, MISSING), ("", MISSING), (" ", MISSING)),
        *((bad, "bad_score") for bad in (True, -0.1, 1.001, 10**400, [0.5], {}, "high")),
        *(
            (bad, "bad_score")
            for bad in (float("nan"), float("inf"), "NaN", "0,5", "0_0", "\u0661")
        ),
    ],
    ids=lambda value: repr(value)[:12],
)
def test_scores(read, given, expected):
    assert read(lambda d: d.score, score=given) == expected


def test_the_score_range_is_inclusive(read):
    wide = {"score_range": [-5, 5]}
    found = [read(lambda d: d.score, wide, score=score) for score in (-5, 5, 5.5)]
    assert found == [-5, 5, "bad_score"]


@pytest.mark.parametrize(
    ("given", "text"),
    [(1.0, "1"), ("1.0", "1"), (" YES ", "yes"), (True, "true"), (False, "false"), (0, "0")],
)
def test_labels_compare_as_folded_text(read, given, text):
    assert read(lambda d: d.label, label=given) == fingerprint(text)


@pytest.mark.parametrize(
    ("given", "reason"),
    [(None, MISSING), (" ", MISSING), ("maybe", "bad_label"), (2, "bad_label"), ([], "bad_label")],
)
def test_unusable_labels(read, given, reason):
    assert read(lambda d: d.label, label=given) == reason


def test_with_only_positive_set_any_other_value_is_a_label(read):
    only = {"positive": "d\xe9j\xe0"}
    found = [read(lambda d: d.label, only, label=v) for v in ("other", "DE\u0301JA\u0300", "")]
    assert found == [fingerprint("other"), fingerprint("d\xe9j\xe0"), MISSING]


def test_true_is_not_taken_for_one():
    decoded = decoder(**PATHS).decode(records(*(GOOD | {"c": c} for c in (1, True, 1.0, "1"))))
    assert expanded(decoded.segments["c"]) == ["1", "true", "1", "1"]
    assert sorted(decoded.segments["c"].values) == ["1", "true"]


@pytest.mark.parametrize(
    ("given", "expected"),
    [(0, 0), ("2.5", 2.5), *((bad, "bad_weight") for bad in (None, -1, "x", 1e10, True))],
)
def test_weights(read, given, expected):
    assert read(lambda d: d.columns["weight"], w=given) == expected


@pytest.mark.parametrize("nothing", [None, ""])
def test_what_an_event_may_lack(read, nothing):
    assert read(lambda d: expanded(d.pair), version=nothing) == ("m", "")
    assert read(lambda d: expanded(d.segments["c"]), c=nothing) == "__missing__"
    assert read(lambda d: expanded(d.pair), model=nothing) == MISSING


def test_the_model_defaults_to_the_evaluation():
    assert expanded(decoder().decode(records(GOOD)).pair) == [("e", "")]


@pytest.mark.parametrize(
    ("given", "text"), [(3.0, "3"), ("Zu\u0308rich", "Z\xfcrich"), (["a", 1], '["a",1]')]
)
def test_names(read, given, text):
    assert read(lambda d: expanded(d.segments["c"]), c=given) == text


def test_awkward_names_stay_apart_and_survive_a_scrape():
    given = ["\ud800", "\ud801", "a\0", "a\n", "a?", '"\\{}', "x" * 10**5, "x" * 10**5 + "y"]
    decoded = decoder(**PATHS).decode(records(*(GOOD | {"c": c, "model": c} for c in given)))
    names = expanded(decoded.segments["c"])
    assert [model for model, _ in expanded(decoded.pair)] == names
    assert len(set(names)) == len(given)
    assert names[3:6] == given[3:6]  # a label value can hold these as they are
    assert all(name.isprintable() and len(name) <= 200 for name in names[:3] + names[6:])

    gauge = Gauge("g", "", ["name"], registry=(registry := CollectorRegistry()))
    for name in names:
        gauge.labels(name).set(1)
    [family] = text_string_to_metric_families(generate_latest(registry).decode())
    assert [sample.labels["name"] for sample in family.samples] == names


def test_a_rejected_event_counts_once_and_names_no_series():
    bad = GOOD | {"score": "private", "label": "private", "model": "other", "c": "other"}
    decoded = decoder(**PATHS).decode(records(bad, GOOD))
    assert decoded.rejections == [
        (0, "bad_score", "score (value.score) is text that is not a number")
    ]
    assert (decoded.pair.values, decoded.segments["c"].values) == ([("m", "1")], ["PT"])


def test_table_rows_may_hold_text_or_typed_values():
    text = {"id": "007", "score": "0.25", "label": "TRUE", "model": "m", "c": "", "w": "2"}
    typed = GOOD | {"id": Decimal("7.00"), "score": Decimal("0.3"), "label": False}
    decoded = decoder(**PATHS).decode(table(text, typed))
    assert (ids_of(decoded), decoded.score.tolist()) == (hashed("007", "7"), [0.25, 0.3])
    assert decoded.label.tolist() == [fingerprint("true"), fingerprint("false")]
    assert expanded(decoded.segments["c"]) == ["__missing__", "PT"]


@pytest.mark.parametrize(
    ("given", "score_range", "expected"),
    [
        *((1.00001, [0, 1], 1), (-1e-4, [0, 1], 0), ("1.0001", [0, 1], 1), (100.01, [0, 100], 100)),
        *((1.0002, [0, 1], "bad_score"), (-0.0002, [0, 1], "bad_score")),
        *(("7%", [0, 1], 0.07), ("91.5 %", [0, 1], 0.915), ("91.5%", [0, 100], 91.5)),
        *(("101%", [0, 1], "bad_score"), ("%", [0, 1], "bad_score"), ("\u22122.5", [-5, 5], -2.5)),
    ],
)
def test_scores_as_models_round_them_and_spreadsheets_write_them(
    read, given, score_range, expected
):
    assert read(lambda d: d.score, {"score_range": score_range}, score=given) == expected


@pytest.mark.parametrize(
    "word", ["NA", "n/a", "#N/A", "NULL", "\\N", "nan", "None", "<NA>", " NaN "]
)
def test_a_word_for_a_missing_label_is_a_class_only_where_it_is_listed(read, word):
    assert read(lambda d: d.label, {"positive": 1}, label=word) == "bad_label"
    listed = read(lambda d: d.label, {"positive": 1, "negative": word}, label=word)
    assert listed == fingerprint(word.strip().lower())


def test_none_in_lower_case_is_an_ordinary_negative(read):
    assert read(lambda d: d.label, {"positive": 1}, label="none") == fingerprint("none")
