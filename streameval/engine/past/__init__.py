"""Reading the timeline: any past period, by the time of the prediction.

| module | job |
|---|---|
| `spans` | what is held, and the period that answers a request |
| `subjects` | the names behind the codes, and the cells of one model version |
| `period` | a period's `Quality`, and the same for each of a run of steps |
| `ripeness` | how many of a period's labels should have come by now |
| `charts` | the steps of a chart |
| `incidents` | the counts that are saved with each incident |
| `cohorts` | periods compared at equal age |
| `table`, `formats` | the export |
| `saved` | the timeline of a state, read beside the service |
"""
