"""`streameval export`, and `--from`, `--to` and `--export` of the file commands."""

from contextlib import closing

import duckdb
import numpy as np
import pandas as pd
import pytest

from streameval.state.directory import locked
from streameval.state.store import Store
from tests.cli.test_import import Deployment, history
from tests.replay.commands import cells, evaluate, streameval

CELLS = ["tp", "fp", "fn", "tn"]
COLUMNS = ["--time", "at", "--model-version", "version", "--segment", "shop"]


@pytest.fixture(scope="module")
def table():
    chance = np.random.default_rng(2)
    hours = np.sort(chance.integers(0, 100 * 24, 800))
    rows = pd.DataFrame({"at": pd.Timestamp("2026-01-01T00:00Z") + pd.to_timedelta(hours, "h")})
    rows["score"], rows["label"] = chance.random(800).round(3), chance.integers(0, 2, 800)
    return rows.assign(version=np.where(hours < 1000, "a", "b"), shop=chance.choice([*"xy"], 800))


def with_cells(rows):
    flagged, positive = rows.score > 0.5, rows.label == 1
    return rows.assign(
        tp=flagged & positive,
        fp=flagged & ~positive,
        fn=~flagged & positive,
        tn=~flagged & ~positive,
    )


@pytest.mark.parametrize("name", ["weeks.csv", "weeks.PARQUET"])
def test_the_weekly_export_equals_pandas(tmp_path, table, name):
    options = ["--export", tmp_path / name, "--step", "week", "--by", "version", "--by", "shop"]
    ran = evaluate(tmp_path, table.to_csv(index=False), *COLUMNS, *options)
    assert ran.status == 0, ran.err
    if name.endswith("csv"):
        found = pd.read_csv(tmp_path / name)
    else:
        found = duckdb.read_parquet(str(tmp_path / name)).select("*, start::TEXT AS text")
        found = found.select('* EXCLUDE (start, "end")').df().rename(columns={"text": "start"})
    found["start"] = pd.to_datetime(found.start, utc=True)
    monday = table["at"].dt.floor("D") - pd.to_timedelta(table["at"].dt.day_of_week, "D")
    expected = with_cells(table).assign(start=monday).groupby(["start", "version", "shop"])[CELLS]
    found = found.set_index(["start", "version", "shop"])
    assert found[CELLS].to_dict() == expected.sum().to_dict()
    assert found.recall.tolist() == pytest.approx([*found.tp / (found.tp + found.fn)], nan_ok=True)


def test_from_and_to_give_the_results_of_that_period(tmp_path, table):
    period = ["--from", "2026-02-01", "--to", "2026-03-01"]
    results = evaluate(tmp_path, table.to_csv(index=False), *COLUMNS, *period).evaluation["results"]
    february = with_cells(table[table["at"].dt.month == 2])
    expected = {"*": february, **dict(iter(february.groupby("version")))}
    assert {each["model_version"]: cells(each) for each in results} == {
        version: tuple(rows[CELLS].sum()) for version, rows in expected.items()
    }
    printed = evaluate(tmp_path, table.to_csv(index=False), *COLUMNS, *period, output="table").out
    assert "== version *, 2026-02-01T00:00:00Z to 2026-03-01T00:00:00Z ==" in printed
    assert f"{february.tp.sum()} TP" in printed


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--time", "at", "--from", "2030-01-01"], "the timeline holds 2026-01-01T0"),
        (["--time", "at", "--from", "soon"], "--from 'soon' is not"),
        (["--from", "2026-02-01"], "name their column with --time"),
        (["--time", "at", "--to", "2026-02-01", "--gate"], "--gate judges the whole"),
        (["--step", "week"], "give that too"),
        (["--export", "t.xlsx"], ".csv or .parquet"),
        (["--export", "scores.csv"], "would overwrite an input"),
        (["--time", "at", "--export", "t.csv", "--by", "shop"], "choose from version"),
    ],
)
def test_wrong_options_are_named(tmp_path, monkeypatch, table, options, words):
    monkeypatch.chdir(tmp_path)
    ran = evaluate(tmp_path, table.to_csv(index=False), *options)
    assert (ran.status, ran.out) == (2, "") and words in ran.err


def test_export_reads_the_last_commit_beside_a_service(tmp_path):
    deployment, file = Deployment(tmp_path), tmp_path / "days.csv"
    command = ["export", "--config", deployment.config, "--output", file]
    assert "has no state for 'fraud'" in streameval(*command).err
    predictions, labels = history(1, 300, days=80, longest_delay=3600)
    assert deployment.import_(predictions=predictions, labels=labels).status == 0
    with locked(tmp_path / "state"), closing(Store(deployment.state)) as store:
        store.db.execute("DELETE FROM chunks")
        ran = streameval(*command, "--step", "hour")
    assert "only whole days are held" in ran.out, ran.err
    assert pd.read_csv(file).predictions.sum() == len({each["id"] for each in predictions})
    assert "choose from fraud" in streameval(*command, "--evaluation", "spam").err
