"""Causes: the slice of the traffic in which a rate fell.

| module | job |
|---|---|
| `vocabulary` | a field's values as the small codes that events carry, with numbers in ranges |
| `sample` | the bounded sample of outcomes and predictions that is searched |
| `slices` | fields as columns, the conditions on them, and what a search finds |
| `conditions` | the values and ranges that are tried |
| `contrast` | how far a slice fell beyond the rest, and how sure that is |
| `search` | the values, ranges and pairs that explain a period best |
| `inquiry` | from a question about a rate to the two periods that are searched |
| `screen`, `patrol` | the slices that fail alone, and their incidents |
| `findings` | what was found, and the searches that are due |

docs/causes.md explains the method, and benchmarks/causes.py measures it.
"""
