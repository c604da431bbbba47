"""Trains the demo's models, and writes their held-out scores into the package.

The data are two sets that scikit-learn ships, both from the UCI Machine Learning Repository
(CC BY 4.0): Breast Cancer Wisconsin (Diagnostic), by W. H. Wolberg, O. L. Mangasarian and
W. N. Street, and Optical Recognition of Handwritten Digits, by E. Alpaydin and C. Kaynak.
"""

import csv
from pathlib import Path

import numpy as np
from sklearn.datasets import load_breast_cancer, load_digits
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

SCORES = Path(__file__).parents[1] / "streameval" / "demo" / "scores.csv"
DIGITS = SCORES.with_name("digits.csv")
CHAMPION_FEATURES = ["mean radius", "mean texture", "mean smoothness", "mean concavity"]
CHALLENGER_FEATURES = [*CHAMPION_FEATURES, "worst radius", "worst texture", "worst smoothness"]
BROKEN_FEATURE = "mean smoothness"
LABS = ["north", "south", "west"]


def train_screens():
    data = load_breast_cancer()
    malignant = (data.target == list(data.target_names).index("malignant")).astype(int)
    column = dict(zip(data.feature_names, data.data.T, strict=True))
    few, more = (
        np.column_stack([column[name] for name in names])
        for names in (CHAMPION_FEATURES, CHALLENGER_FEATURES)
    )
    # The labs are made up. In the fault, one of them sends 0 for one feature.
    labs = np.resize(LABS, len(malignant))
    broken = few * ~np.outer(labs == LABS[0], np.array(CHAMPION_FEATURES) == BROKEN_FEATURE)

    scores = np.zeros((len(malignant), 3))
    for train, test in StratifiedKFold(5, shuffle=True, random_state=0).split(few, malignant):
        champion = make_pipeline(StandardScaler(), LogisticRegression())
        challenger = ExtraTreesClassifier(300, min_samples_leaf=2, random_state=0)
        champion.fit(few[train], malignant[train])
        challenger.fit(more[train], malignant[train])
        scores[test, 0] = champion.predict_proba(few[test])[:, 1]
        scores[test, 1] = champion.predict_proba(broken[test])[:, 1]
        scores[test, 2] = challenger.predict_proba(more[test])[:, 1]

    sizes = np.array(["small", "medium", "large"])[np.digitize(column["mean radius"], [14, 17])]
    with SCORES.open("w", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        fields = {"lab": labs, "radius": column["mean radius"], "texture": column["mean texture"]}
        models = ["champion", "champion_in_fault", "challenger"]
        writer.writerow(["malignant", "size", *fields, *models])
        writer.writerows(zip(malignant, sizes, *fields.values(), *scores.round(4).T, strict=True))


def train_digit_reader():
    """On the first half of the images. Scores are in thousandths, for the digits 0 to 9."""
    data, half = load_digits(), 900
    reader = LogisticRegression(C=0.01, max_iter=1000).fit(data.data[:half], data.target[:half])
    images = data.images[half:]
    # The fault: the scanner loses the top two of the eight rows.
    cropped = images * (np.arange(8) > 1)[:, None]
    scores = (
        [
            " ".join(f"{1000 * p:.0f}" for p in row)
            for row in reader.predict_proba(each.reshape(-1, 64))
        ]
        for each in (images, cropped)
    )
    ink = images.sum(axis=(1, 2))
    strokes = np.where(ink < np.median(ink), "light", "heavy")
    with DIGITS.open("w", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["digit", "ink", "scores", "in_fault"])
        writer.writerows(zip(data.target[half:], strokes, *scores, strict=True))


if __name__ == "__main__":
    train_screens()
    train_digit_reader()
