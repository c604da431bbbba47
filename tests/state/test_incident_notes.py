from contextlib import closing

from streameval.state.incident_notes import IncidentNotes
from streameval.state.store import Store


def test_notes_are_part_of_the_commit_and_each_kind_keeps_its_own(tmp_path):
    with closing(Store(tmp_path)) as store:
        words, numbers = IncidentNotes(store.db, "a/1", str), IncidentNotes(store.db, "b/1", int)
        for incident in "xy":
            words.put(incident, "kept")
            numbers.put(incident, 1)
        before = words.by_incident
        words.keep_only({"y"})
        store.commit()
        words.put("z", "not committed")
    assert before == {"x": "kept", "y": "kept"}
    with closing(Store(tmp_path)) as store:
        assert IncidentNotes(store.db, "a/1", str).by_incident == {"y": "kept"}
        assert IncidentNotes(store.db, "b/1", int).by_incident == {"x": 1, "y": 1}
