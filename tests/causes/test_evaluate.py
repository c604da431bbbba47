import csv
import json

import pytest

from streameval.replay.document import render_json
from streameval.replay.options import EvaluateOptions
from streameval.replay.table import evaluate_files
from tests.causes.stream import PAIR, cases, failing, in_pair
from tests.support.evaluating import START


def evaluated(folder, events, ending, **options):
    rows = [
        {"time": START + p["at"], "user": f"u{p['id']}", "score": p["score"], "label": own["label"]}
        | p["features"]
        for p, own in zip(*events, strict=True)
    ]
    with (path := folder / f"table.{ending}").open("w") as file:
        if ending == "csv":
            writer = csv.DictWriter(file, rows[0])
            writer.writeheader()
            writer.writerows(rows)
        else:
            file.writelines(f"{json.dumps(row)}\n" for row in rows)
    options = EvaluateOptions(["score"], "label", explain=True, **options)
    result = evaluate_files([str(path)], options, lambda *_: None)
    return json.loads(render_json(result.reports))["evaluations"][0], " ".join(result.all_notes)


@pytest.mark.parametrize("ending", ["csv", "jsonl"])
def test_with_no_times_it_names_the_slice_that_is_clearly_worse(tmp_path, ending):
    found, notes = evaluated(tmp_path, cases(10, 500, failing(in_pair, 0, recall=0.2)), ending)
    (cause,) = found["results"][0]["causes"]
    assert (cause["where"], cause["kind"]) == (PAIR, "weak")
    assert "looks like an id or free text" in notes
    assert "'user'" in notes


def test_an_even_table_names_no_slice(tmp_path):
    found, _ = evaluated(tmp_path, cases(10, 500, positives=0.5), "csv")
    assert found["results"][0]["causes"] == []


def test_with_times_it_finds_the_slice_that_failed_alone(tmp_path):
    found, _ = evaluated(tmp_path, cases(18, 300, failing(in_pair, 14)), "csv", time="time")
    assert [each["segment_value"] for each in found["incidents"]] == ["android:5.2"]
