"""The timeline: what production did, by the time of the prediction, for over a year.

| module | job |
|---|---|
| `cells` | the axes of a count |
| `counting` | from the join's cases to changes of cells, each dated when it became known |
| `tiers` | the steps in which time is held, which are longer for older times |
| `timeline` | the pages that hold the cells, and the reading of any period |
| `figures` | cells as dense arrays, for readers |
| `calendar` | the hours, days, weeks and months that people ask for |
| `excerpt` | the cells of an incident, kept apart so that they never merge |
| `maturity` | how much of a period's labels should have come by a given age |

docs/development.md follows one label through them.
"""
