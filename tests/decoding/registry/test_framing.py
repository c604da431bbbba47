import random

import pytest

from streameval.errors import UnavailableError
from tests.decoding.registry.writing import SCORED, Short, avro_record, reader, writer
from tests.decoding.support import Record, hashed, ids_of, reasons, records, table

FORMATS = ["avro", "protobuf", "json_schema"]
GOOD = {"id": "a", "score": 0.25}
LATER_SCHEMAS = {
    "avro": avro_record(note=["null", "string"], score="double", id="long"),
    "protobuf": Short,
    "json_schema": {"type": "object", "required": ["id"]},
}


@pytest.mark.parametrize("name", FORMATS)
@pytest.mark.parametrize("in_header", [False, True])
def test_the_schema_may_change_midway(registry, name, in_header):
    first = writer(registry, name, in_header=in_header)
    second = writer(registry, name, LATER_SCHEMAS[name], in_header=in_header)
    batch = records(first(GOOD), second({"id": 17, "score": 0.5}), None, b"", first(GOOD))
    assert bool(batch.headers[0]) == in_header
    decoder = reader(registry, name)

    decoded = decoder.decode(batch)

    assert decoder.needs_headers
    assert ids_of(decoded) == hashed("a", "17", "a")
    assert decoded.score.tolist() == [0.25, 0.5, 0.25]
    assert (decoded.skipped, reasons(decoded)) == (2, {})
    assert decoder.explain(batch)[1].envelope["value"]["id"] == 17


@pytest.mark.parametrize("name", FORMATS)
def test_a_header_may_hold_a_plain_id(registry, name):
    framed = writer(registry, name)(GOOD).value
    cut = 6 if name == "protobuf" else 5
    batch = records(Record(framed[cut:], headers={"__value_schema_id": framed[:cut]}))
    assert reader(registry, name).decode(batch).score.tolist() == [0.25]


@pytest.mark.parametrize("name", FORMATS)
@pytest.mark.parametrize("in_header", [False, True])
def test_keys_may_have_a_schema_too(registry, name, in_header):
    key = writer(registry, name, in_header=in_header, part="key")(GOOD)
    batch = records(
        *(Record({"score": 0.5}, key.value, key.headers), Record({"score": 0.5}, b"plain")),
        *(Record({"score": 0.5}), Record({"score": 0.5}, key.value + bytes(5000), key.headers)),
    )
    decoded = reader(registry, "json", key_format=name, id="key.id").decode(batch)
    assert ids_of(decoded) == hashed("a")
    assert reasons(decoded) == {1: "undecodable", 2: "missing_field", 3: "too_large"}


def test_each_schema_is_fetched_once(registry):
    batch = records(*[writer(registry, "avro")(GOOD)] * 5000)
    decoder = reader(registry, "avro")
    registry.requests.clear()
    for _ in range(2):
        assert len(decoder.decode(batch).time) == 5000
    assert registry.requests == ["/schemas/ids/1"]


def test_an_unknown_id_is_undecodable_until_it_is_registered(registry):
    good = writer(registry, "avro")(GOOD).value
    early = b"\0\0\0\0\2" + good[5:]
    guid = Record(good[5:], headers={"__value_schema_id": b"\1" + b"\xee" * 16})
    decoder = reader(registry, "avro")
    registry.requests.clear()

    decoded = decoder.decode(records(early, good, early, b"\0\xff\xff\xff\xff" + good[5:], guid))

    assert reasons(decoded) == dict.fromkeys([0, 2, 3, 4], "undecodable")
    assert decoded.rejections[0].cause == "the value needs schema 2, which the registry lacks"
    assert registry.requests.count("/schemas/ids/2") == 2  # With the subject, and without.
    writer(registry, "avro", SCORED | {"doc": "the second"})(GOOD)
    assert decoder.decode(records(early)).score.tolist() == [0.25]


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("avro", '{"type": "nonsense"}', "nonsense"),
        ("avro", "{", "JSONDecodeError"),
        ("protobuf", "message M { Nonsense id = 1; }", "Nonsense"),
        ("protobuf", "message M {\n string id = 1\n double score = 2; }", "line 3"),
        ("protobuf", "message M { string id = 1; } }", "line 1"),
    ],
)
def test_a_schema_that_cannot_be_built_drops_no_record(registry, name, text, cause):
    batch, decoder = records(writer(registry, name)(GOOD)), reader(registry, name)
    good = registry.schemas[-1]
    registry.schemas[-1] = good | {"schema": text}
    with pytest.raises(UnavailableError, match=f"cannot build schema .*{cause}"):
        decoder.decode(batch)
    registry.schemas[-1] = good
    assert decoder.decode(batch).score.tolist() == [0.25]


def test_a_record_of_another_format_says_which(registry):
    batch = records(writer(registry, "protobuf")(GOOD), GOOD)
    first, second = reader(registry, "avro").decode(batch).rejections
    assert "whose format is protobuf, not avro" in first.cause
    assert "names no schema" in second.cause
    [as_json] = reader(registry, "json").decode(batch).rejections
    assert "if it is from a Schema Registry, set `format`" in as_json.cause


def test_table_rows_need_no_registry(registry):
    assert reader(registry, "avro").decode(table(GOOD)).score.tolist() == [0.25]
    assert registry.requests == []


@pytest.mark.parametrize("name", FORMATS)
def test_arbitrary_bytes_are_each_accepted_skipped_or_rejected(registry, name):
    rng, good = random.Random(name), writer(registry, name)(GOOD).value

    def damaged():
        data = bytearray(good)
        for _ in range(rng.randint(1, 3)):
            start = rng.randrange(5, len(good))
            data[start : start + rng.randint(0, 3)] = rng.randbytes(rng.randint(0, 3))
        return bytes(data)

    def noise():
        return rng.randbytes(rng.randint(0, 30))

    makers = [
        *(damaged, noise, lambda: good[: rng.randrange(len(good))]),
        *(lambda: good[:5] + noise(), lambda: Record(good, headers={"__value_schema_id": noise()})),
    ]
    decoder = reader(registry, name)
    for _ in range(5):
        decoded = decoder.decode(records(*(rng.choice(makers)() for _ in range(900)), good))
        assert set(decoded.record).isdisjoint(reasons(decoded))
        assert len(decoded.record) + len(reasons(decoded)) + decoded.skipped == 901
        assert (decoded.record[-1], decoded.score[-1]) == (900, 0.25)
