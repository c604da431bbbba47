"""What becomes of whole records: parsing, the envelope, `where`, `rows` and explanations."""

import pytest

from tests.decoding.support import (
    NOW_MS,
    Record,
    decoder,
    expanded,
    hashed,
    ids_of,
    reasons,
    records,
)

GOOD = {"id": "a", "score": 0.5}


def test_no_records_give_empty_columns():
    decoded = decoder(segments={"c": "value.c"}).decode(records())
    assert (decoded.ids.shape, decoded.pair.values, len(decoded.segments["c"].codes)) == (
        *((0, 2), [], 0),
    )


def test_tombstones_and_blank_lines_are_skipped():
    decoded = decoder().decode(records(None, b"", b" \r\n", GOOD))
    assert (decoded.record.tolist(), decoded.skipped, reasons(decoded)) == ([3], 3, {})


@pytest.mark.parametrize("others", [[], [GOOD]], ids=["alone", "among others"])
@pytest.mark.parametrize(
    ("value", "reason"),
    [
        (b'\xef\xbb\xbf{"id": "a", "score": 0.5}\r\n', None),
        (b'{"id": "a", "score": 0.5, "loss": NaN}', None),
        (b'{"\\u0069d": "a", "score": 2, "score": 0.5}', None),
        (b'{"id": "a", "score": 1e999}', "bad_score"),
        (b'{"id": "a", "score": 0.5', "undecodable"),
        (b'{"id": "a", "score": 0.5} {}', "undecodable"),
        (b'{"id": "\xff", "score": 0.5}', "undecodable"),
        (b"[1]", "missing_field"),
        (b"null", "missing_field"),
    ],
)
def test_json(value, reason, others):
    decoded = decoder().decode(records(value, *others))
    assert reasons(decoded) == ({0: reason} if reason else {})
    assert ids_of(decoded) == hashed("a") * (len(others) + (not reason))


def test_the_envelope():
    paths = {"id": ["topic", "key", 'headers."ce-id"', "timestamp"]}
    batch = records(Record(GOOD, b"k", {"ce-id": "h", "none": None, "binary": b"\xff"}), GOOD)
    decoded = decoder(**paths).decode(batch)
    assert (ids_of(decoded), reasons(decoded)) == (hashed(f"t:k:h:{NOW_MS}"), {1: "missing_field"})


def test_a_key_is_parsed_only_if_it_is_a_json_object():
    keys = [b' {"n": 7}', b"007", b"1.0", b"{", b"\xff", b"\xfe"]
    batch = records(*(Record(GOOD, key) for key in keys))
    decoded = decoder(id="not_null(key.n, key)").decode(batch)
    assert ids_of(decoded) == hashed("7", "007", "1.0", "{", "\udcff", "\udcfe")


def test_only_what_paths_read_is_asked_of_the_source():
    needs = [(d.needs_keys, d.needs_headers) for d in (decoder(), decoder(id=["key", "headers.a"]))]
    assert needs == [(False, False), (True, True)]


def test_a_value_that_no_path_reads_may_be_anything():
    batch = records(Record(b"clicked", b"a"), Record(None, b"b"))
    decoded = decoder("labels", id="key", label="`1`").decode(batch)
    assert (ids_of(decoded), decoded.skipped) == (hashed("a"), 1)


@pytest.mark.parametrize("where", ["value.kind == 'x'", "starts_with(value.kind, 'x')"])
def test_where_skips_other_records_whatever_they_lack(where):
    decoded = decoder(where=where).decode(records({"kind": "y"}, {}, GOOD | {"kind": "x"}))
    assert (decoded.record.tolist(), decoded.skipped, reasons(decoded)) == ([2], 2, {})


def test_a_where_that_cannot_be_answered_rejects():
    decoded = decoder(where="value.n > `1`").decode(records(GOOD | {"n": "2"}, GOOD | {"n": 2}))
    assert (decoded.record.tolist(), decoded.skipped) == ([1], 0)
    assert "such as text and a number" in decoded.rejections[0].cause


def test_where_is_tried_for_each_row():
    paths = {"rows": "value.rows", "id": ["value.id", "index"], "score": "row.p"}
    batch = records(
        {"id": "a", "live": True, "rows": [{"p": 0.1, "test": True}, {"p": 0.2}, {"p": 7}]},
        {"id": "b", "live": False},
        {"id": "c", "live": True, "rows": []},
        {"id": "d", "live": True, "rows": {"p": 0.3}},
        {"id": "e", "live": True, "rows": [{"p": 0.4}]},
    )
    decoded = decoder(where="value.live && !(row.test)", **paths).decode(batch)
    assert (ids_of(decoded), decoded.record.tolist()) == (hashed("a:1", "e:0"), [0, 4])
    assert (decoded.skipped, reasons(decoded)) == (3, {0: "bad_score", 3: "missing_field"})


def test_joined_records_need_no_id():
    decoded = decoder(label="value.y").decode(records({"score": 0.5, "y": 1}))
    assert decoded.ids is None
    assert decoded.score.tolist() == [0.5]


def test_a_long_batch_keeps_its_order_and_an_example_of_each_reason():
    events = [{"id": n, "score": n % 2 * 5, "c": n // 3000} for n in range(10_000)]
    decoded = decoder(segments={"c": "value.c"}).decode(records(*events, b"{"))
    assert decoded.record.tolist() == list(range(0, 10_000, 2))
    assert expanded(decoded.segments["c"]) == [str(n // 3000) for n in range(0, 10_000, 2)]
    assert decoded.rejected == {"bad_score": 5000, "undecodable": 1}
    assert (len(decoded.rejections), decoded.rejections[-1][:2]) == (1001, (10_000, "undecodable"))


def test_explain_shows_what_the_paths_saw():
    paths = {"rows": "value.p", "id": ["key.n", "index"], "score": "row"}
    batch = records(Record({"p": [0.5, 3], "other": 1}, b'{"n": 7}', {"h": "x"}), None, b"{")

    good, bad, tombstone, broken = decoder(**paths).explain(batch)

    assert good.fields == {"id": "7:0", "score": 0.5, "time": NOW_MS}
    assert good.envelope == {
        **{"value": {"p": [0.5, 3], "other": 1}, "key": {"n": 7}, "headers": {"h": "x"}},
        **{"topic": "t", "timestamp": NOW_MS, "row": 0.5, "index": 0},
    }
    assert good.rejection is None
    assert bad.rejection.cause.startswith("score (row) is outside [0, 1]")
    assert (tombstone.record, tombstone.skipped) == (1, True)
    assert (broken.envelope["value"], broken.rejection.reason) == (None, "undecodable")
