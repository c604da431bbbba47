"""Checks: whether a rate has left its objective, since when, and whether it is back.

| module | job |
|---|---|
| `check` | objectives, the rates that they watch, incidents, and what a judge is told |
| `table` | the part of the timeline that is judged, as arrays by subject and step |
| `rows`, `series` | one rate's hits and misses in a table, and their sums over any period |
| `forecast` | the pattern of a week, and how much a series strays from it |
| `learning` | when forecasts are learned afresh |
| `ageing` | what the age of a step's labels explains of its rate |
| `periods`, `evidence` | the periods that prove a fall |
| `rushes` | misses that an attack added, which prove none |
| `course` | how a known fall goes on: its start, its end and its recovery |
| `panel`, `rates`, `stuck` | the incidents of one rate, from one look to the next |
| `judge` | the looks, as the watermark passes |

docs/methods.md explains the statistics, and benchmarks/alert_simulation.py measures them.
"""
