"""Which fields of sampled records are the id, the score, the label and the rest.

`survey` makes a column of every field. `search` tries the ways to read the topics as events, and
keeps the one in which the `ids` overlap and a prediction tells the labels apart, for a `binary`
task or one with several `classes`. `context` adds times, models and segments. What the values
cannot settle is guessed from `names`, and is marked as a guess.
"""
