"""A built-in stream: two real classifiers screen tumours, and one of them has bad spells.
A third reads handwritten digits.

`scores.csv` and `digits.csv` hold their held-out scores, written by `scripts/train_demo_models.py`.
The cases are the Breast Cancer Wisconsin (Diagnostic) data, by W. H. Wolberg, O. L. Mangasarian and
W. N. Street, and the Optical Recognition of Handwritten Digits data, by E. Alpaydin and C. Kaynak.
Both are from the UCI Machine Learning Repository (CC BY 4.0).
"""
