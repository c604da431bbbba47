"""A state that cannot be trusted is refused, and left as it is."""

import os
import random
import sqlite3
from contextlib import closing

import pytest

from streameval.errors import StateError
from streameval.serving.rendering import render
from streameval.state.archive import restore_from
from streameval.state.directory import evaluation_folder
from streameval.state.disk import explaining_failures
from streameval.state.store import DATABASE, Store
from tests.state import story
from tests.support.evaluating import Engine


def run_sql(statement):
    def damage(folder):
        with closing(sqlite3.connect(folder / DATABASE)) as db, db:
            db.execute(statement)

    return damage


def rewrite(pattern, change):
    def damage(folder):
        (path,) = folder.glob(pattern)
        path.write_bytes(change(path.read_bytes()))

    return damage


def flip_a_bit_of_the_counts(folder):
    with closing(sqlite3.connect(folder / DATABASE)) as db, db:
        row, cells = db.execute("SELECT rowid, cells FROM chunks").fetchone()
        flipped = cells[:-9] + bytes([cells[-9] ^ 1]) + cells[-8:]
        db.execute("UPDATE chunks SET cells = ? WHERE rowid = ?", (flipped, row))


DAMAGE = {
    "a newer format": (run_sql("PRAGMA user_version = 99"), "has format 99"),
    "an edited manifest": (run_sql("UPDATE manifest SET json = json || ' '"), "checksum"),
    "a renamed column": (run_sql("ALTER TABLE chunks RENAME upcoming TO upcominf"), "tables"),
    "an older format's number": (run_sql("PRAGMA user_version = 1"), "damaged"),
    "no manifest": (run_sql("DELETE FROM manifest"), "damaged"),
    "a flipped bit of the counts": (flip_a_bit_of_the_counts, "damaged"),
    "an empty database": (rewrite(DATABASE, lambda _: b""), "damaged"),
    "half a database": (rewrite(DATABASE, lambda data: data[: len(data) // 2]), "damaged"),
    "another kind of file": (rewrite(DATABASE, lambda _: b"text" * 2000), "damaged"),
    "no database": (lambda folder: (folder / DATABASE).unlink(), "state.sqlite is missing"),
    "no index file": (lambda folder: next(folder.glob("*.events")).unlink(), "is missing"),
    "a short index file": (rewrite("*.events", lambda data: data[:-8]), "checksum"),
    "a changed index file": (rewrite("*.events", lambda data: data[::-1]), "checksum"),
}


@pytest.mark.parametrize("kind", DAMAGE)
def test_it_is_refused_and_nothing_is_changed(tmp_path, kind):
    events = [{"id": n, "score": n / 100, "label": n % 2} for n in range(100)]
    with closing(Engine(tmp_path)) as engine:
        engine.feed(events, events).advance(0).commit()
    damage, message = DAMAGE[kind]
    damage(tmp_path)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}

    with pytest.raises(StateError, match=message):
        Store(tmp_path)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.parametrize("version", [1, 2])
def test_a_flipped_bit_is_refused_or_changes_nothing(tmp_path, version):
    """Half of the flips are in the first page, which has the tables' definitions."""
    restore_from(story.SAVED / f"format-{version}.tar", tmp_path)
    folder, chance = evaluation_folder(tmp_path, "ignore"), random.Random(version)

    def scrape_after(database):
        for journal in folder.glob(f"{DATABASE}-*"):
            journal.unlink()
        (folder / DATABASE).write_bytes(database)
        settings = story.settings("ignore")
        with explaining_failures(folder), closing(Engine(folder, **settings)) as engine:
            return render([engine.report()])

    whole = (folder / DATABASE).read_bytes()
    expected, refused = scrape_after(whole), 0
    first_page = [place for place in range(4096) if whole[place] or place < 100]
    for flip in range(int(os.environ.get("FLIPS", 120))):
        damaged = bytearray(whole)
        place = chance.choice(first_page) if flip % 2 else chance.randrange(len(whole))
        damaged[place] ^= 1 << chance.randrange(8)
        try:
            assert scrape_after(damaged) == expected, place
        except StateError:
            refused += 1
    assert refused > flip / 2
