"""The checks on real streams, beside River's ADWIN and a rule of three standard deviations.

    python -m benchmarks.alert_real [--flights FILE] [--bike FILE]

A file is a CSV with `time`, `label`, `score` and `score_broken`, which is the same model's score
with one feature at 0. Without `--flights`, they are built by `benchmarks.flight_fields`. The
bike stream is the UCI Bike Sharing data (Fanaee-T and Gama, CC BY 4.0), which no package ships.
"""

import argparse

import numpy as np
import pandas as pd
from river.drift import ADWIN

from benchmarks import flight_fields
from benchmarks.alert_streams import START, STEP, Stream, judged, pages
from streameval.core.timeline.cells import Cell
from streameval.core.types import DAY, HOUR, MINUTE

THRESHOLD, FAULT_LASTS, STUCK_FAULTS = 0.5, 2 * DAY, 4
MONTH = 30.4 * DAY


def read(frame):
    """With `at`, the time since the Monday before its first row."""
    time = pd.to_datetime(frame["time"], utc=True).dt.as_unit("us").astype("int64")
    monday = time.min() - (time.min() - START) % (7 * DAY)
    return frame.assign(at=time - monday).sort_values("at", kind="stable")


def stream_of(frame, score):
    step, flagged = (frame["at"] // STEP).to_numpy(), score > THRESHOLD
    cell, steps = 2 * flagged + frame["label"].to_numpy(), step.max() + 1
    cells = {Cell(own): np.bincount(step[cell == own], minlength=steps) for own in range(4)}
    cells[Cell.PASSED], cells[Cell.FLAGGED] = (cells[Cell(n)] + cells[Cell(n + 1)] for n in (0, 2))
    return Stream(cells, scores=(frame["at"].to_numpy(), score))


def ours(frame, score, **settings):
    return [each.detected_at - START for each in pages(judged(stream_of(frame, score), **settings))]


def adwin(frame, score):
    """It watches each positive's hit or miss, and pages when its estimate drops."""
    detector, found, is_positive = ADWIN(), [], frame["label"].to_numpy() == 1
    for at, hit in zip(frame["at"][is_positive], score[is_positive] > THRESHOLD, strict=True):
        before = detector.estimation
        detector.update(int(hit))
        found += [at] * (detector.drift_detected and detector.estimation < before)
    return found


def three_sigma(frame, score):
    """It pages when a day's recall goes three standard deviations under the first month's mean."""
    is_positive = frame["label"].to_numpy() == 1
    days = (
        pd.Series(score[is_positive] > THRESHOLD)
        .groupby(frame["at"].to_numpy()[is_positive] // DAY)
        .mean()
    )
    is_low = (days < days[:30].mean() - 3 * days[:30].std())[30:]
    return [(day + 1) * DAY for day in is_low.index[is_low & ~is_low.shift(fill_value=False)]]


def delays(frame, detector, broken, instants):
    """The time from each fault to the first page, on the eight weeks before it and two days."""
    found = []
    for instant in instants:
        own = frame[(frame["at"] > instant - 60 * DAY) & (frame["at"] < instant + FAULT_LASTS)]
        score = np.where(own["at"] >= instant, broken(own), own["score"])
        found.append(
            min((at - instant for at in detector(own, score) if at > instant), default=np.inf)
        )
    return np.array(found)


def flights(frame, seed, faults):
    span, score = np.ptp(frame["at"]), frame["score"].to_numpy()
    rng = np.random.default_rng(seed)
    instants = (
        35 * DAY + (np.arange(faults) + rng.random(faults)) / faults * (span - 38 * DAY)
    ).astype(int)
    print(f"| the flights | pages a month | broken feature found, of {faults} | median hours |")
    print("| --- | ---: | ---: | ---: |")
    for name, detector in {
        "streameval": ours,
        "ADWIN": adwin,
        "3 standard deviations": three_sigma,
    }.items():
        found = delays(frame, detector, lambda own: own["score_broken"], instants)
        figures = (
            len(detector(frame, score)) / span * MONTH,
            np.isfinite(found).sum(),
            np.median(found) / HOUR,
        )
        print("| {} | {:.1f} | {} | {:.1f} |".format(name, *figures), flush=True)
        if detector is ours:
            dozens = [np.median(found[n :: faults // 12]) / HOUR for n in range(faults // 12)]
            print(f"| ... in each dozen | | | {', '.join(f'{h:.1f}' for h in dozens)} |")
    report = judged(stream_of(frame, score), alerts={"min_recall": 0.7})
    print(f"\nWith `min_recall: 0.7`: {len(pages(report)) / span * MONTH:.1f} pages a month,")
    print(f"and {len(pages(report, 'warning')) / span * MONTH:.1f} warnings.")
    # From 8 in the morning to 7 in the evening in New York.
    daytime = instants // DAY * DAY + rng.integers(13 * HOUR, 23 * HOUR, faults)
    daytime = daytime[:: max(faults // STUCK_FAULTS, 1)]
    for value in (0, 0.7):
        found = delays(frame, ours, lambda _, value=value: value, daytime) / MINUTE
        print(
            f"Scores stuck at {value}: a page after {found.min():.0f} to {found.max():.0f} minutes."
        )


def bike(frame):
    """Recall is that of the 14 days up to each day, against that of the first 28."""
    score = frame["score"].to_numpy()
    report = judged(stream_of(frame, score))
    positives = frame[frame["label"] == 1]
    days = (positives["score"] > THRESHOLD).groupby(positives["at"] // DAY).agg(["sum", "count"])
    days = days.reindex(range(days.index.min(), days.index.max() + 1), fill_value=0)
    recent, first = days.rolling(14).sum(), days[:28].sum()
    is_down = recent["sum"] / recent["count"] <= first["sum"] / first["count"] - 0.25
    ends = START + (days.index[is_down].to_numpy() + 1) * DAY
    is_open = np.zeros(len(ends), np.bool_)
    for each in report.verdicts.incidents:
        if each.rate == "recall":
            is_open |= (each.detected_at <= ends) & (ends - DAY < (each.resolved_at or np.inf))
    print(f"\nThe bikes: an incident was open on {is_open.sum()} of the {len(ends)} days on which")
    print(f"recall was 25 points down. There were {len(pages(report))} pages in {len(days)} days.")


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--flights")
    parser.add_argument("--bike")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--faults", type=int, default=24)
    options = parser.parse_args(arguments)
    if options.bike:
        bike(read(pd.read_csv(options.bike)))
    table = pd.read_csv(options.flights) if options.flights else flight_fields.flights()
    flights(read(table), options.seed, options.faults)


if __name__ == "__main__":
    main()
