"""Verdicts and bounds where outcomes come in groups.

    python -m benchmarks.groups [--runs 200] [--seed 1] [--flights FILE]

Outcomes go through the comparison's own blocks and bounds. A run's verdict is read after each of
40 batches, which grow until it has 60,000 positives. Recall is 0.90, and the margin is 0.01.
"""

import argparse

import numpy as np
import pandas as pd

from streameval.core.aggregates.groups import Grouping, blocks_of
from streameval.core.comparison.differences import Blocks, ComparedOutcomes, Verdict, verdicts
from streameval.core.comparison.tables import Table
from streameval.core.confusion import Confusion
from streameval.core.events import fingerprint
from streameval.core.tally import Tally
from streameval.core.types import DAY, MINUTE
from streameval.core.variance import BLOCKS, FEWEST_BLOCKS, share_effects, time_blocks

MARGIN, RECALL, POSITIVES = 0.01, 0.9, 60_000
READINGS = np.geomspace(100, POSITIVES, 40).astype(int)
SIZES = {
    "independent": lambda rng, groups: np.ones(groups, int),
    "groups of about five": lambda rng, groups: rng.geometric(0.2, groups),
    "heavy-tailed groups": lambda rng, groups: (
        np.ceil(1.5 * (1 + rng.pareto(1.5, groups))).astype(int).clip(max=2000)
    ),
}


def cases(rng, sizes, *, together, count=POSITIVES):
    """The time and group of each case of a day, in order of time."""
    group = np.repeat(np.arange(count), SIZES[sizes](rng, count))[:count]
    time = rng.integers(DAY, size=count)[group] if together else rng.integers(DAY, size=count)
    order = np.argsort(time, kind="stable")
    return time[order], group[order]


def verdict(time, entity, actual, old, new, arm, metrics=("recall",)):
    """As the engine judges them. With an `arm`, the cases where it is set are the candidate's."""

    old, new = old.astype(int), new.astype(int)

    def blocked(block):
        if arm is None:
            cells = Tally.of_rows((block, actual, old, new), [None] * 4)
            tables = (Table(cells.keys[1], cells.keys[n], cells.sums) for n in (2, 3))
            return Blocks(*tables, cells.keys[0], cells.keys[0])
        arms = [
            Tally.of_rows((block[r], actual[r], d[r], 0), [None] * 4)
            for r, d in ((~arm, old), (arm, new))
        ]
        return Blocks(
            *(Table(a.keys[1], a.keys[2], a.sums) for a in arms), *(a.keys[0] for a in arms)
        )

    groupings = [blocked(time_blocks(time // MINUTE))]
    has_few = len(np.unique(groupings[0].of_candidate)) < 2 * FEWEST_BLOCKS
    for grouping, block in blocks_of(time, entity, np.arange(len(time))):
        groupings += [blocked(block)] if has_few or grouping == Grouping.ENTITY else []
    evidence = ComparedOutcomes(*groupings[0][:2], arm is None, 0, groupings)
    plain = ComparedOutcomes(*groupings[0][:2], arm is None)
    return [int(verdicts(each.differences(metrics).values(), MARGIN)) for each in (evidence, plain)]


def run(rng, sizes, gain, *, paired, together):
    """The verdict after each batch, with and without groups. A group is caught whole."""
    time, group = cases(rng, sizes, together=together)
    luck, arm = rng.random(POSITIVES)[group], rng.integers(2, size=POSITIVES)[group] == 1
    old, new = luck < RECALL, (luck > 0.02) & (luck < RECALL + 0.02 + gain)
    entity = None if together else rng.integers(1, 2**32, POSITIVES)[group]
    columns = time, entity, np.ones(POSITIVES, int), old, new, None if paired else arm
    return np.array([verdict(*(c if c is None else c[:n] for c in columns)) for n in READINGS]).T


def coverage(rng, sizes, runs, count, *, together):
    covered = []
    for _ in range(runs):
        time, group = cases(rng, sizes, together=together, count=count)
        cell = 1 + 2 * (rng.random(count)[group] < RECALL)
        entity = None if together else rng.integers(1, 2**32, count)[group]
        blocks = [time // (DAY // 60), *(b for _, b in blocks_of(time, entity, np.arange(count)))]
        matrices = [
            np.bincount(cell * BLOCKS + b, minlength=4 * BLOCKS).reshape(4, -1) for b in blocks
        ]
        effects = np.max(
            [share_effects(Confusion(np.array([m] * 4, float))) for m in matrices], axis=0
        )
        sums = np.array([np.bincount(cell, minlength=4)] * 4, float)
        bounds = (Confusion(sums, None, own).recall_bounds for own in (tuple(effects), (1, 1)))
        covered.append([*(lower <= RECALL <= upper for lower, upper in bounds), effects[0] > 1])
    return np.mean(covered, axis=0)


def aircraft(rng, frame, runs):
    """One model on both arms of a canary that is split by aircraft."""
    time = pd.to_datetime(frame["time"]).dt.as_unit("us").astype("int64").to_numpy()
    number = frame["aircraft"].factorize()[0] + 1
    entity = np.array([fingerprint(str(n)) for n in range(number.max() + 1)])[number]
    actual, flagged, found = frame["label"].to_numpy(), frame["score"].to_numpy() > 0.5, []
    for _ in range(runs):
        arm = (rng.integers(2, size=number.max() + 1) == 1)[number]
        readings = [
            [
                verdict(
                    time[:n],
                    e and entity[:n],
                    actual[:n],
                    flagged[:n],
                    flagged[:n],
                    arm[:n],
                    ("recall", "precision"),
                )
                for e in (None, True)
            ]
            for n in np.geomspace(2000, len(time), 12).astype(int)
        ]
        is_wrong = np.isin(readings, (Verdict.WORSE, Verdict.BETTER)).any(axis=0)
        found.append([is_wrong[0, 1], is_wrong[0, 0], is_wrong[1, 0]])
    print(
        "\nA/A by aircraft, ever better or worse: {:.1%} if taken as independent, "
        "{:.1%} by time, and {:.1%} by entity too.".format(*np.mean(found, axis=0))
    )


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--flights", help="a CSV with time, label, score and aircraft")
    options = parser.parse_args(arguments)
    rng, runs = np.random.default_rng(options.seed), options.runs
    designs = [
        ("independent", True),
        ("groups of about five", True),
        ("heavy-tailed groups", True),
        ("heavy-tailed groups", False),
    ]

    def title(sizes, together):
        return sizes + (", together" if together else ", spread, with `entity`") * (
            sizes != "independent"
        )

    print("| outcomes | ever wrong, paired | unpaired | if independent |\n|---|--:|--:|--:|")
    for sizes, together in designs:
        wrong = [
            np.mean(
                [
                    (run(rng, sizes, -MARGIN, paired=paired, together=together) != 0).any(axis=1)
                    for _ in range(runs)
                ],
                axis=0,
            )
            for paired in (True, False)
        ]
        print(
            f"| {title(sizes, together)} | {wrong[0][0]:.1%} | {wrong[1][0]:.1%} "
            f"| {wrong[0][1]:.0%}, {wrong[1][1]:.0%} |",
            flush=True,
        )
    for paired in (True, False):
        found = np.array(
            [run(rng, "independent", 0.02, paired=paired, together=True) for _ in range(runs // 2)]
        )
        needed = np.exp(np.log(READINGS[(found >= Verdict.NO_WORSE).argmax(axis=2)]).mean(axis=0))
        print(
            f"\n{'Paired' if paired else 'Unpaired'}, independent outcomes need "
            f"{needed[0] / needed[1]:.2f} times the positives."
        )
    print("\n| outcomes | positives | covered | if independent | widened |\n|---|--:|--:|--:|--:|")
    for sizes, together in designs:
        for count in (200, 5000):
            shares = coverage(rng, sizes, 10 * runs, count, together=together)
            print(
                f"| {title(sizes, together)} | {count:,} | "
                + " | ".join(f"{s:.1%}" for s in shares)
                + " |",
                flush=True,
            )
    if options.flights:
        aircraft(rng, pd.read_csv(options.flights), runs // 4)


if __name__ == "__main__":
    main()
