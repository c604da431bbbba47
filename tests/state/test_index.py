import random
from concurrent.futures import wait
from contextlib import closing

import numpy as np
import pytest

from streameval.core.events import Events
from streameval.core.lists import Lists
from streameval.state import runs
from streameval.state.store import Store


@pytest.mark.parametrize("seed", range(3))
def test_an_ids_rows_come_back_in_order_of_arrival_through_merges(tmp_path, monkeypatch, seed):
    monkeypatch.setattr(runs, "_ROWS_PER_SLICE", 300)
    rng = np.random.default_rng(seed)
    ids = np.array(
        sorted({0, 2**64 - 1, *rng.integers(2**64, size=400, dtype=np.uint64).tolist()}), np.uint64
    )
    added, first_listed = np.zeros(0, np.uint64), 0
    with closing(Store(tmp_path)) as store:
        for batch in range(60):
            new = rng.choice(ids[::2], rng.integers(1, 200))
            time = np.arange(len(added), len(added) + len(new))
            # A row's list is its time, up to three times over. Early batches have no lists.
            lists = {"some": Lists.of(np.repeat(time, time % 4), time % 4)} if batch > 2 else {}
            first_listed = len(added) + len(new) if batch <= 2 else first_listed
            store.index.add(Events({"id_high": new, "id_low": new, "time": time}, lists).by_id())
            added = np.append(added, new)
            if rng.random() < 0.8:
                store.commit(epoch=batch // 25)
                wait(filter(None, [store.index._merge]))
            found = Events.concatenate([place.read() for place in store.index.find(ids)]).by_id()
            assert found["time"].tolist() == np.argsort(added, kind="stable").tolist()
            lengths = found["time"] % 4 * (found["time"] >= first_listed)
            assert found.lists_of("some").lengths.tolist() == lengths.tolist()
            assert found.lists_of("some").flat.tolist() == found["time"].repeat(lengths).tolist()
        assert len(store.index.files) < 16, "about 48 were written"


def test_expired_events_free_their_disk(engine_with):
    engine, chance = engine_with(label_wait="1m", max_lateness="1m", windows="1m"), random.Random(0)
    sizes = []
    for now in range(0, 1200, 10):
        events = [{"id": chance.random(), "at": now, "score": 0.5, "label": 1} for _ in range(50)]
        engine.feed(events, events).advance(now).commit()
        sizes.append(sum(path.stat().st_size for path in engine.folder.glob("*.events")))
    assert max(sizes[60:]) < 1.5 * sizes[18], "retention is 180 s"
    engine.restart().advance(1500).commit()
    assert not list(engine.folder.glob("*.events"))
    engine.advance(500 * 86400).commit()  # The timeline is kept for 400 days, in whole pages.
    assert engine.evaluator.store.db.execute("SELECT count(*) FROM chunks").fetchone() == (0,)
