import json
from datetime import date
from decimal import Decimal

import pytest
from confluent_kafka.schema_registry import SchemaReference

from tests.decoding.registry.writing import SCORED, avro_record, reader, writer
from tests.decoding.support import NOW, NOW_MS, expanded, hashed, ids_of, reasons, records


def logical(kind, name, **more):
    return {"type": kind, "logicalType": name, **more}


@pytest.mark.parametrize(
    ("kind", "written", "expected"),
    [
        (logical("long", "timestamp-millis"), NOW_MS, NOW),
        (logical("long", "timestamp-micros"), NOW + 1, NOW + 1),
        (logical("long", "local-timestamp-micros"), NOW, NOW),
        (logical("int", "date"), date(2026, 3, 1), NOW - 10 * 3600 * 10**6),
        (["null", "string"], "2026-03-01T10:00:00Z", NOW),
    ],
)
def test_times(registry, kind, written, expected):
    write = writer(registry, "avro", avro_record(id="string", score="double", at=kind))
    batch = records(write({"id": "a", "score": 0.5, "at": written}))
    assert reader(registry, "avro", time="value.at").decode(batch).time.tolist() == [expected]


def test_logical_types_are_read_as_written(registry):
    schema = avro_record(
        id=logical("string", "uuid"),
        score=logical("bytes", "decimal", precision=5, scale=4),
        expires=logical("long", "timestamp-millis"),
        until=logical("int", "date"),
    )
    uuid = "0F8FAD5B-D9CB-469F-A165-70867728950E"
    value = {"id": uuid, "score": Decimal("0.3"), "expires": 2**63 - 1, "until": 2**31 - 1}
    decoded = reader(registry, "avro").decode(records(writer(registry, "avro", schema)(value)))
    assert (ids_of(decoded), decoded.score.tolist()) == (hashed(uuid), [0.3])


def test_references_are_followed(registry):
    def reference(name, schema, *references):
        listed = [each.to_dict() for each in references]
        registry.register(name, {"schema": json.dumps(schema), "references": listed})
        return SchemaReference(f"shop.{name}", name, 1)

    place = reference("Place", avro_record("Place", country="string"))
    scored = reference("Scored", avro_record(id="string", score="double", at="shop.Place"), place)
    write = writer(registry, "avro", ["shop.Place", "shop.Scored"], references=[place, scored])
    value = ("shop.Scored", {"id": "a", "score": 0.5, "at": {"country": "PT"}})
    batch = records(write(value), write({"country": "PT"}))

    decoded = reader(registry, "avro", where="value.id", segments={"c": "value.at.country"}).decode(
        batch
    )

    assert (expanded(decoded.segments["c"]), decoded.skipped) == (["PT"], 1)


def test_recursive_schemas_and_empty_arrays_of_null_are_read(registry):
    nothing = {"type": "array", "items": "null"}
    schema = avro_record(id="string", score="double", next=["null", "Scored"], nothing=nothing)
    inner = {"id": "b", "score": 0.75, "next": None, "nothing": []}
    batch = records(writer(registry, "avro", schema)(inner | {"score": 0.5, "next": inner}))
    decoded = reader(registry, "avro", score="value.next.score").decode(batch)
    assert decoded.score.tolist() == [0.75]


def test_a_default_of_the_wrong_type_does_not_matter(registry):
    good = writer(registry, "avro")({"id": "a", "score": 0.5})
    fields = [field | {"default": None} for field in SCORED["fields"]]
    registry.schemas[0] = {"schema": json.dumps(SCORED | {"fields": fields})}
    assert reader(registry, "avro").decode(records(good)).score.tolist() == [0.5]


def test_bytes_that_do_not_fit_the_schema_are_undecodable(registry):
    good = writer(registry, "avro")({"id": "a", "score": 0.5}).value
    decoded = reader(registry, "avro").decode(records(good[:-1], good + b"\0"))
    assert reasons(decoded) == dict.fromkeys(range(2), "undecodable")
