"""The state of every format opens whole, and goes on as if nothing had happened."""

import math
from contextlib import closing

import pytest

from streameval.sources.kafka.offsets import OffsetTracker
from streameval.state.archive import restore_from
from streameval.state.directory import evaluation_folder
from streameval.state.manifest import FORMAT_VERSION
from tests.state import story
from tests.support import brute_force
from tests.support.evaluating import Engine


def assert_counts(engine, mode, now):
    labels = [label for label in story.LABELS if label["at"] <= now]
    outcomes = brute_force.outcomes(story.PREDICTIONS, labels, story.WAIT, mode)
    scrape = engine.scrape()
    assert scrape.total("events_total") == len(story.PREDICTIONS) + len(labels)
    for window, length in {"2h": 7200, "all": math.inf}.items():
        inside = [outcome for outcome in outcomes if brute_force.in_window(outcome.at, now, length)]
        own = [outcome for outcome in inside if outcome.prediction["model"] == "a"]
        found = scrape.confusion("0.123456", window=window, model="a")
        assert found == brute_force.confusion(own, 0.123456)
        in_shop = sum(outcome.weight for outcome in inside if outcome.prediction["shop"] == 2)
        assert scrape.total("segment_confusion", window=window, segment_value="2") == in_shop


@pytest.mark.parametrize("mode", story.MODES)
@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_it_opens_whole(tmp_path, version, mode):
    restore_from(story.SAVED / f"format-{version}.tar", tmp_path)
    with closing(Engine(evaluation_folder(tmp_path, mode), **story.settings(mode))) as engine:
        assert engine.recountable_from > 0, "some counts must be beyond a recount"
        positions = OffsetTracker(
            ["labels"], engine.evaluator.position.bookmark, skip=False
        ).positions
        assert positions == {("labels", 0): 3, ("labels", 1): 5}
        assert_counts(engine, mode, story.SAVED_AT)
        story.play(engine, story.SAVED_AT, story.END)
        assert_counts(engine, mode, story.END)


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION))
def test_a_kill_at_any_statement_of_the_migration_leaves_one_whole_format(tmp_path, version):
    restore_from(story.SAVED / f"format-{version}.tar", tmp_path / "state")
    folder, images = evaluation_folder(tmp_path / "state", "negative"), set()

    def keep_what_a_kill_would_leave(_):
        files = (path for path in folder.iterdir() if "-shm" not in path.name)
        images.add(frozenset((path.name, path.read_bytes()) for path in files))

    with closing(Engine(folder, **story.settings("negative"))) as engine:
        # With so small a cache, uncommitted pages reach the log.
        engine.evaluator.store.db.execute("PRAGMA cache_size = 1")
        engine.evaluator.store.db.connection.set_trace_callback(keep_what_a_kill_would_leave)
        engine.commit()

    formats = set()
    for number, files in enumerate(images):
        (image := tmp_path / str(number)).mkdir()
        for name, content in files:
            (image / name).write_bytes(content)
        with closing(Engine(image, **story.settings("negative"))) as engine:
            formats |= {*engine.evaluator.store.db.execute("PRAGMA user_version").fetchone()}
            assert_counts(engine, "negative", story.SAVED_AT)
    assert formats == {version, FORMAT_VERSION}


def test_an_edit_during_the_upgrade_can_be_undone(tmp_path, caplog):
    restore_from(story.SAVED / "format-1.tar", tmp_path)
    folder, settings = evaluation_folder(tmp_path, "negative"), story.settings("negative")
    with closing(Engine(folder, **settings)):
        assert not caplog.messages, "an upgrade alone shortens nothing"
    with closing(
        Engine(folder, **settings | {"label_wait": "1m", "score_range": [0, 2]})
    ) as engine:
        story.play(engine, story.SAVED_AT, story.END)
        assert_counts(engine.restart(**settings, score_range=[0, 1]), "negative", story.END)
