""" "Not found" may mean no such schema, another context, not allowed, or not yet."""

import time

import pytest

from streameval.errors import UnavailableError
from tests.decoding.registry.writing import avro_record, reader, writer
from tests.decoding.support import Record, reasons, records
from tests.support.registry import Karapace, running_registry

GOOD = {"id": "a", "score": 0.25}
UNKNOWN = b"\0\0\0\0\x63\0"
LOGIN = {"username": "ann", "password": "secret"}


@pytest.fixture
def karapace():
    with running_registry(kind=Karapace) as running:
        yield running


@pytest.mark.parametrize("id_is_taken", [False, True])
def test_a_schema_in_another_context_is_found_by_the_topics_subject(registry, id_is_taken):
    if id_is_taken:
        other = avro_record(id="string", amount="double")
        writer(registry, "avro", other, part="key")({"id": "b", "amount": 7})
    with running_registry() as context:
        batch = records(writer(context, "avro")(GOOD))
    registry.contexts.append(context)
    assert reader(registry, "avro").decode(batch).score.tolist() == [0.25]


@pytest.mark.parametrize("refusal", [(404, {"error_code": 40403}), (403, {"error_code": 40301})])
def test_a_schema_under_another_subject_is_found_by_its_id_alone(registry, refusal):
    batch = records(writer(registry, "avro")(GOOD))

    def refuse_once():
        registry.fault = None
        return refusal

    registry.fault = refuse_once
    assert reader(registry, "avro").decode(batch).score.tolist() == [0.25]


@pytest.mark.parametrize("hides_subjects", [False, True])
@pytest.mark.parametrize("subject", ["t-value", "place.proto"])
def test_records_wait_for_a_permission_on_karapace(karapace, subject, hides_subjects):
    batch = records(writer(karapace, "protobuf")(GOOD))
    decoder = reader(karapace, "protobuf", settings=LOGIN)
    karapace.forbidden, karapace.hides_subjects = {subject}, hides_subjects
    with pytest.raises(UnavailableError, match=f"{subject}.* let this user read|may not read"):
        decoder.decode(batch)
    karapace.forbidden = set()
    assert decoder.decode(batch).score.tolist() == [0.25]


def test_an_unknown_id_holds_nothing_up_where_no_permission_is_missing(registry, karapace):
    def outcome(server, settings):
        return reasons(reader(server, "avro", settings=settings).decode(records(UNKNOWN)))

    assert outcome(registry, LOGIN) == outcome(karapace, None) == {0: "undecodable"}
    writer(karapace, "avro")(GOOD)
    assert outcome(karapace, LOGIN) == {0: "undecodable"}


def test_a_fresh_record_waits_for_its_schema_to_reach_this_replica(registry):
    with running_registry() as leader:
        value = writer(leader, "avro")(GOOD).value
    decoder = reader(registry, "avro")

    def written(age_s):
        return Record(value, timestamp=int((time.time() - age_s) * 1000))

    with pytest.raises(UnavailableError, match="does not have schema 1 yet"):
        decoder.decode(records(written(60), written(0)))
    stale = records(written(31), written(-3600), Record(value, timestamp=-1))
    assert reasons(decoder.decode(stale)) == dict.fromkeys(range(3), "undecodable")
    registry.schemas = leader.schemas
    assert decoder.decode(records(written(0))).score.tolist() == [0.25]
