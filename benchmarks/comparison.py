"""How often a comparison ever gives a wrong verdict, and how many positives a right one needs.

    python -m benchmarks.comparison [--runs 2000] [--seed 1]

A run's verdict is read after each of 400 batches, which grow until it has a million labelled
positives. The baseline has recall 0.90 and precision 0.80, and the margin is 0.01.
"""

import argparse
from dataclasses import dataclass

import numpy as np

from streameval.core.comparison.differences import ComparedOutcomes, Verdict, verdicts
from streameval.core.comparison.tables import Table
from streameval.core.confusion import TP, Confusion

RECALL, PRECISION, MARGIN = 0.9, 0.8, 0.01
NEGATIVES_PER_POSITIVE = 20
METRICS = ("recall", "precision")
POSITIVES = np.unique(np.geomspace(5, 1_000_000, 450).round())[-400:]
_RUNS_AT_ONCE = 100

# The joint table's rows.
ACTUAL, BY_BASELINE, BY_CANDIDATE = np.indices((2, 2, 2)).reshape(3, -1)


@dataclass(frozen=True)
class Design:
    paired: bool = True
    swapped: float = 0.02
    """The share of positives that each model catches and the other misses, beyond the gain."""
    canary: float = 0.5
    """The candidate's share of the traffic, if they are not paired."""
    labelled: tuple[float, float] = (1, 1)
    """The chance of a label for an item that was passed, and for one that was flagged."""
    holdout: bool = False


DESIGNS = {
    "paired": Design(),
    "paired, and the models almost always agree": Design(swapped=0),
    "paired, sampled reviews": Design(labelled=(0.0046, 0.4)),
    "paired, a 1% holdout": Design(labelled=(1, 0.01), holdout=True),
    "unpaired, half the traffic each": Design(paired=False),
    "unpaired, a 5% canary": Design(paired=False, canary=0.05),
    "unpaired, a 1% holdout": Design(paired=False, labelled=(1, 0.01), holdout=True),
}


def joint_shares(design, recall_gain, precision_gain):
    """The size of each row of the joint table, for one positive."""

    def rows(size, old, new, swapped):
        both = min(old, new) - swapped
        return [size - old - new + both, new - both, old - both, both]

    recalls = np.array([RECALL, RECALL + recall_gain])
    false_alarms = recalls * (1 / np.array([PRECISION, PRECISION + precision_gain]) - 1)
    negatives = rows(NEGATIVES_PER_POSITIVE, *false_alarms, design.swapped)
    return np.array(negatives + rows(1, *recalls, design.swapped))


def sample(rng, design, shares, acted, batches, runs, window):
    """Sums by row, run and reading, and the weight that the action may still hide."""
    chance = np.array(design.labelled)[acted]
    scale = 1 / (shares * chance)[ACTUAL == 1].sum()
    expected = scale * shares[:, None, None] * batches

    def seen(chance):
        counts = rng.poisson(expected * chance[:, None, None], (8, runs, len(batches))).cumsum(-1)
        if window:
            counts[..., window:] -= counts[..., :-window].copy()
        return counts

    def by_action(sums):
        return Confusion(np.stack([sums[:, 2 * acted + ACTUAL == n].sum(1) for n in range(4)], 1))

    counts = seen(chance)
    sums = np.array([counts / chance[:, None, None] ** power for power in range(3)])
    if not design.holdout:
        return sums, 0
    outcomes, made = by_action(sums), by_action(np.array([counts + seen(1 - chance)] * 3))
    return sums, outcomes.sampled_like(outcomes, made).weighted_sum(TP).heaviest


def simulate(rng, design, gains, batches, runs, window=None):
    """The verdict of each run after each batch. A window holds that many of the latest batches."""
    shares, found = joint_shares(design, *gains), []
    for done in range(0, runs, _RUNS_AT_ONCE):
        size = min(_RUNS_AT_ONCE, runs - done)
        if design.paired:
            old = new = sample(rng, design, shares, BY_BASELINE, batches, size, window)
        else:
            old, new = (
                sample(rng, design, shares, acted, batches * share, size, window)
                for acted, share in (
                    (BY_BASELINE, 1 - design.canary),
                    (BY_CANDIDATE, design.canary),
                )
            )
        tables = Table(ACTUAL, BY_BASELINE, old[0]), Table(ACTUAL, BY_CANDIDATE, new[0])
        evidence = ComparedOutcomes(*tables, design.paired, np.fmax(old[1], new[1]))
        found.append(verdicts(evidence.differences(METRICS).values(), MARGIN))
    return np.concatenate(found)


def wrong_share(rng, design, precision_gain, runs, batches=None, window=None):
    """With recall's difference on the margin, every verdict but `undecided` is wrong."""
    batches = np.diff(POSITIVES, prepend=0) if batches is None else batches
    found = simulate(rng, design, (-MARGIN, precision_gain), batches, runs, window)
    return (found != Verdict.UNDECIDED).any(axis=1).mean()


def positives_needed(rng, design, runs):
    """The median until `no_worse` and until `better`, if both metrics gain 2 points."""
    found = simulate(rng, design, (0.02, 0.02), np.diff(POSITIVES, prepend=0), runs)
    return [
        np.median(np.where(reached.any(axis=1), POSITIVES[reached.argmax(axis=1)], np.inf))
        for reached in (found >= Verdict.NO_WORSE, found == Verdict.BETTER)
    ]


def wrong_share_with_classes(rng, paired, runs):
    """Ten classes, each half as common as the last. Every class's recall falls by the margin."""
    actual, old_right, new_right = np.indices((10, 2, 2)).reshape(3, -1)
    shares = joint_shares(Design(), -MARGIN, 0)[4 + 2 * old_right + new_right] / 2.0 ** (actual + 1)
    expected, wrong = shares[:, None, None] * np.diff(POSITIVES, prepend=0), []
    for _ in range(runs // 20):
        old, new = rng.poisson(expected, (2, len(actual), 20, len(POSITIVES))).cumsum(-1)
        tables = (
            Table(actual, (actual + 1 - right) % 10, np.array([counts] * 3, float), binary=False)
            for right, counts in ((old_right, old), (new_right, old if paired else new))
        )
        differences = ComparedOutcomes(*tables, paired).differences(["accuracy", "recall"])
        wrong.append((verdicts(differences.values(), MARGIN) != Verdict.UNDECIDED).any(axis=1))
    return np.mean(wrong)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--runs", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    rng, runs = np.random.default_rng(options.seed), options.runs

    def row(*cells):
        print("|", " | ".join(cells), "|", flush=True)

    def rounded(count):
        return f"{float(f'{count:.2g}'):,.0f}" if np.isfinite(count) else "over 1,000,000"

    wrong = "wrong: recall on the margin", "wrong: both on it"
    row("design", *wrong, "positives to `no_worse`", "to `better`")
    row("---", *["---:"] * 4)
    for title, design in DESIGNS.items():
        shares = [wrong_share(rng, design, gain, runs) for gain in (0.05, -MARGIN)]
        needed = positives_needed(rng, design, runs // 10)
        row(title, *(f"{share:.1%}" for share in shares), *map(rounded, needed))
    for title, paired in ("paired", True), ("unpaired", False):
        share = wrong_share_with_classes(rng, paired, runs // 2)
        row(f"{title}, ten classes", "", f"{share:.1%}", "", "")
    for windows in (10, 30):
        batches = np.full(20 * windows, 10_000 / 20)
        share = wrong_share(rng, DESIGNS["paired"], 0.05, runs, batches, window=20)
        print(f"\nPaired, a window of 10,000 positives that slides {windows} lengths: {share:.1%}")


if __name__ == "__main__":
    main()
