"""Files that give a misleading result must say why, and what to do."""

import re

import pytest

from tests.replay.commands import cells, evaluate, replay

STREAMS = {"predictions": {"topic": "p"}, "labels": {"topic": "l"}}
TIMED = {name: stream | {"time": "value.t"} for name, stream in STREAMS.items()}


def tables(predicted, labelled):
    return {
        "p": "id,score\n" + "".join(f"{text},0.9\n" for text in predicted),
        "l": "id,label\n" + "".join(f"{text},1\n" for text in labelled),
    }


@pytest.mark.parametrize(
    ("predicted", "labelled"),
    [
        (["101", "102", "103"], ["101.0", "102.0", "103.0"]),
        (["101.0", "102.0", "103.0"], ["101", "102", "103"]),
        (["100000", "200000", "300000"], ["1e+05", "2e+05", "3e+05"]),
        (["0101", "0102", "0103"], ["101", "102", "103"]),
    ],
)
def test_ids_that_were_respelled_as_numbers_get_a_fix_that_works(tmp_path, predicted, labelled):
    files = tables(predicted, labelled)
    ran = replay(tmp_path, STREAMS, **files)
    assert ran.counts == (0, 0, 0, 0)
    assert f"such as '{labelled[0]}' where predictions have '{predicted[0]}'" in ran.err

    [(path, stream)] = re.findall(r"`id: (.+?)` under `(\w+)`", ran.err)
    mended = replay(tmp_path, STREAMS | {stream: STREAMS[stream] | {"id": path}}, **files)
    assert (mended.counts, mended.err) == ((3, 0, 0, 0), "")


def test_ids_that_have_nothing_in_common_are_shown(tmp_path):
    ran = replay(tmp_path, STREAMS, **tables(["a", "b"], ["7"]))
    assert "labels_not_matching: None of 1 label found a prediction" in ran.err
    assert "labels have ids such as '7', and the predictions 'a', 'b'" in ran.err


@pytest.mark.parametrize(
    ("ids", "is_rounded"),
    [
        (["4.61169E+18"] * 4, True),
        (["1.23457E+11"] * 2, True),
        (["4.611686018427388e+18"], True),
        ([f"46116860184273{n}0000" for n in range(4)], True),
        ([str(int(float(2**62 + n * 7919))) for n in range(12)], True),
        ([str(2**62 + n * 7919) for n in range(12)], False),
        (["1e+05", "1.5e+07", "12e34"], False),
    ],
)
def test_ids_that_have_lost_digits_are_warned_of(tmp_path, ids, is_rounded):
    ran = replay(tmp_path, STREAMS, **tables(ids, ids))
    assert ("ids have lost digits" in ran.err) == is_rounded


def test_days_since_1970_are_pointed_out_and_can_be_read(tmp_path):
    files = {
        "p": [{"id": n, "score": 0.9, "t": "2026-03-01T10:00:00Z"} for n in (1, 2)],
        "l": [{"id": 1, "label": 1, "t": 20515}, {"id": 2, "label": 0, "t": 20516}],
    }
    ran = replay(tmp_path, TIMED, **files)
    assert "the labels are dated 1970" in ran.err and "`time_unit: d`" in ran.err
    assert "no label is within `label_wait` of its prediction" in ran.err

    in_days = TIMED | {"labels": TIMED["labels"] | {"time_unit": "d"}, "label_wait": "7d"}
    ran = replay(tmp_path, in_days, **files)
    assert (ran.counts, ran.err) == ((1, 1, 0, 0), "")


def test_a_spreadsheets_day_numbers_are_not_taken_for_days_since_1970(tmp_path):
    ran = evaluate(tmp_path, "score,label,t\n0.9,1,46091.4375\n0.1,0,46092\n", "--time=t")
    assert "format the column as dates" in ran.err and "time_unit" not in ran.err


def test_a_quote_that_takes_in_lines_that_look_like_rows_is_named(tmp_path):
    content = 'text,score,label\n"free offer,0.9,1\nlunch,0.6,0\nscreen of 27",0.7,1\n'
    assert "line 2: a quote opens here and makes one row of 3" in evaluate(tmp_path, content).err


def shops(count):
    """All do well but the last, which misses every positive."""
    good = (f"0.9,1,shop {n}\n" * 3 + f"0.1,0,shop {n}\n" for n in range(count - 1))
    return "score,label,shop\n" + "".join(good) + "0.1,1,worst\n" * 3


def test_the_worst_of_many_segment_values_shows(tmp_path):
    values = evaluate(tmp_path, shops(150), "--segment", "shop").result["segments"]["shop"]
    assert (len(values), cells(values["worst"])) == (150, (0, 0, 3, 0))

    table = evaluate(tmp_path, shops(150), "--segment", "shop", output="table").out
    assert re.search(r"\nshop +TP.*\n.*\nworst +0 +0 +3 ", table)
    assert "The worst 40 of 150 values" in table


def test_past_a_configured_limit_the_best_values_are_folded(tmp_path):
    stream = {"topic": "t", "label": "value.label", "segments": {"shop": "value.shop"}}
    config = {"evaluations": {"e": {"predictions": stream}}, "limits": {"max_segment_values": 2}}
    values = replay(tmp_path, config, t=shops(9)).result["segments"]["shop"]
    assert (len(values), cells(values["worst"])) == (3, (0, 0, 3, 0))
    assert cells(values["__other__"]) == (21, 0, 0, 7)


@pytest.mark.parametrize(("first_label", "is_noted"), [(0, False), (50, True)])
def test_a_file_of_labels_that_starts_late_is_noted(tmp_path, first_label, is_noted):
    rows = [{"id": n, "score": 0.9, "label": 1, "t": 1.7e9 + 3600 * n} for n in range(100)]
    settings = TIMED | {"missing_label": "negative", "label_wait": "1h"}
    ran = replay(tmp_path, settings, p=rows, l=rows[first_label:])
    assert ("so all the earlier ones count as negatives" in ran.err) == is_noted
