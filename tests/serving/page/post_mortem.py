"""Weeks of payments with a two-day fall in one country, and labels that are 1 to 13 days late."""

import numpy as np
import pandas as pd

DAY = 86400
COUNTRIES = ["BR", "DE", "FR", "US"]
PATHS = {
    "version": "value.version",
    "amount": "value.amount",
    "segments": {"country": "value.country"},
}
SETTINGS = {"label_wait": "14d", "costs": {"fp": 2, "fn": "amount"}}


def payments(days, fall_at, each_day=400, start=0):
    """A row for each. `at` and `labelled_at` are in seconds, and `fall_at` is a day's number."""
    chance, count = np.random.default_rng(8), days * each_day
    at = np.sort(chance.integers(0, days * DAY, count))
    country, is_fraud = chance.choice(COUNTRIES, count), chance.random(count) < 0.4
    is_broken = (country == "BR") & (at // DAY >= fall_at) & (at // DAY < fall_at + 2)
    flagged = chance.random(count) < np.where(is_fraud, np.where(is_broken, 0.05, 0.94), 0.05)
    score = np.where(flagged, chance.uniform(0.6, 1, count), chance.uniform(0, 0.4, count))
    columns = {"id": np.arange(count), "at": at + start, "score": score.round(4)}
    columns |= {"country": country, "amount": chance.integers(1, 500, count)}
    columns |= {"version": np.where(at < 7 * DAY, "1", "2"), "label": is_fraud.astype(int)}
    return pd.DataFrame(
        columns | {"labelled_at": at + start + chance.integers(DAY, 13 * DAY, count)}
    )


def events(rows):
    """The predictions and the labels."""
    labels = rows[["id", "labelled_at", "label"]].rename(columns={"labelled_at": "at"})
    return rows.drop(columns=["label", "labelled_at"]).to_dict("records"), labels.to_dict("records")


def truth(rows, start, end):
    """The cells of the predictions of a period, and the amount that was missed."""
    own = rows[(rows["at"] >= start) & (rows["at"] < end)]
    flagged, is_fraud = own.score > 0.5, own.label == 1
    cells = {"tp": flagged & is_fraud, "fp": flagged & ~is_fraud, "fn": ~flagged & is_fraud}
    cells["tn"] = ~flagged & ~is_fraud
    return {name: int(cell.sum()) for name, cell in cells.items()}, own.amount[cells["fn"]].sum()
