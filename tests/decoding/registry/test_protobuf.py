import pytest

from streameval.core.events import fingerprint
from tests.decoding.registry.writing import Event, Short, reader, writer
from tests.decoding.support import NOW, Record, expanded, hashed, ids_of, reasons, records
from tests.support.registry import Karapace, Registry, running_registry


@pytest.mark.parametrize(
    ("field", "written", "expected"),
    [
        ("is_fraud", {}, "false"),
        ("is_fraud", {"is_fraud": True}, "true"),
        ("score", {}, "0"),
        ("verdict", {}, "ok"),
        ("verdict", {"verdict": 1}, "fraud"),
        ("verdict", {"verdict": 9}, "9"),
        ("maybe", {"maybe": 0}, "0"),
        ("maybe", {}, None),
        ("wrapped", {"wrapped": {}}, "false"),
        ("wrapped", {}, None),
        ("misspelt", {}, None),
    ],
)
def test_zero_values_are_labels_unless_the_field_tracks_presence(
    registry, field, written, expected
):
    batch = records(writer(registry, "protobuf")({"id": "a", **written}))
    paths = {"label": f"value.{field}", "evaluation": {"positive": "fraud"}}
    decoded = reader(registry, "protobuf", "labels", **paths).decode(batch)
    assert decoded.label.tolist() == ([fingerprint(expected)] if expected else [])
    assert reasons(decoded) == ({} if expected else {0: "missing_field"})


def test_a_message_of_zeros_with_its_id_in_a_header_is_no_tombstone(registry):
    value, _, headers, _ = writer(registry, "protobuf", in_header=True)({})
    assert value == b""
    decoder = reader(registry, "protobuf", "labels", id="key", label="value.is_fraud")
    decoded = decoder.decode(records(Record(value, b"a", headers)))
    assert decoded.label.tolist() == [fingerprint("false")]


def test_imports_maps_lists_and_timestamps(registry):
    value = {
        "at": {"seconds": NOW // 10**6, "nanos": 5000},
        "place": {"country": "PT"},
        "tags": {"tier": "gold"},
        "numbers": [2**62 + 1, 0],
        "rows": [{"score": 0.75}, {}],
    }
    write = writer(registry, "protobuf")
    decoder = reader(
        *(registry, "protobuf"),
        rows="value.rows",
        id="at(value.numbers, index)",
        score="row.score",
        time="value.at",
        model="value.tags.tier",
        version="value.place.country",
    )
    decoded = decoder.decode(records(write(value), write(value | {"at": {"seconds": 2**60}})))
    assert ids_of(decoded) == hashed(str(2**62 + 1), "0")
    assert decoded.score.tolist() == [0.75, 0]
    assert decoded.time.tolist() == [NOW + 5] * 2
    assert expanded(decoded.pair) == [("gold", "PT")] * 2
    assert decoded.rejected == {"missing_field": 2}


def test_well_known_imports_need_not_be_in_the_registry(registry):
    batch = records(writer(registry, "protobuf")({"id": "a", "at": {"seconds": NOW // 10**6}}))
    assert [reference["name"] for reference in registry.schemas[-1]["references"]] == [
        "place.proto"
    ]
    assert reader(registry, "protobuf", time="value.at").decode(batch).time.tolist() == [NOW]


@pytest.mark.parametrize("kind", [Registry, Karapace])
def test_imports_optional_fields_and_maps_are_read_from_any_registry(kind):
    value = {"id": "a", "place": {"country": "NZ"}, "maybe": 0, "tags": {"tier": "gold"}}
    paths = {"in": "value.place.country", "maybe": "value.maybe", "tier": "value.tags.tier"}
    with running_registry(kind=kind) as registry:
        batch = records(writer(registry, "protobuf")(value))
        segments = reader(registry, "protobuf", segments=paths).decode(batch).segments
    assert [expanded(segments[name]) for name in paths] == [["NZ"], ["0"], ["gold"]]


def read_by(text, payload, indexes=b"\0"):
    """What paths see of a message whose schema was registered as this text."""
    with running_registry(kind=Karapace) as registry:
        registry.register("t-value", {"schemaType": "PROTOBUF", "schema": text})
        batch = records(b"\0\0\0\0\1" + indexes + payload)
        return reader(registry, "protobuf").explain(batch)[0].envelope["value"]


HAND_WRITTEN = """
syntax = "proto3";
package shop.v1;
import "validate/validate.proto";  // Only for its options, and not in the registry.
option java_multiple_files = true;
option go_package = "example.com//shop";
message Event {
  optional int32 /* It's "optional". */ maybe = 0x8 [
    // Kafka Connect writes this option without importing it.
    (confluent.field_meta) = {params: [{key: "connect.type", value: "int8"}]}
  ];
  map<string, string> tags = 011;
  oneof key { string id = 1; int64 serial = 20; }
  v1.Verdict verdict = 4;
  reserved 30 to 40;
  message Short { double score = 1; }
}
enum Verdict { option allow_alias = true; OK = 0; FRAUD = 1; STOLEN = 1; }
service Scoring { rpc Score(Event) returns (Event); }
"""


@pytest.mark.parametrize(
    "text", [HAND_WRITTEN, "\ufeff" + HAND_WRITTEN.replace("\n", "\r\n")], ids=["plain", "windows"]
)
def test_a_schema_is_read_as_people_write_it(text):
    event = Event(id="a", tags={"tier": "gold"}).SerializeToString()
    expected = {"maybe": None, "tags": {"tier": "gold"}, "id": "a", "serial": None, "verdict": "OK"}
    assert read_by(text, event) == expected


def test_a_map_does_not_shift_the_indexes_of_nested_messages():
    short, first_in_first = Short(score=0.5).SerializeToString(), bytes([4, 0, 0])
    assert read_by(HAND_WRITTEN, short, first_in_first) == {"score": 0.5}


@pytest.mark.parametrize(
    ("syntax", "fields", "expected"),
    [
        ('syntax = "proto2";', "optional int32 a = 2;", None),
        ("", "int32 a = 2;", None),  # As Karapace prints a descriptor of proto2.
        ("", "optional int32 a = 2 [default = -7];", -7),
        ("", "optional bool a = 2 [default = true];", True),
        ("", r'optional string a = 2 [default = "é\"//"];', 'é"//'),
        ("", "optional E a = 2 [default = B]; enum E { A = 1; B = 2; }", "B"),
        ("", "optional group A = 1 { optional int32 b = 2; }", {"b": 5}),
        ('syntax = "proto3";', "int32 a = 2; int32 a_b = 3; int32 aB = 4;", 0),
        ('edition = "2023";', "int32 a = 2;", None),
        ('edition = "2023";', "int32 a = 2 [features.field_presence = IMPLICIT];", 0),
        ('edition = "2023"; option features = {field_presence: IMPLICIT};', "int32 a = 2;", 0),
    ],
)
def test_each_syntax_has_its_own_presence_and_defaults(syntax, fields, expected):
    group_1_with_5_in_field_2 = bytes([0x0B, 0x10, 5, 0x0C])
    assert read_by(f"{syntax} message M {{ {fields} }}", group_1_with_5_in_field_2)["a"] == expected
