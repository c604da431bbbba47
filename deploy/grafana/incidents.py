"""The service's incidents: a table of the open ones, their history, and marks on every chart."""

from typing import Any

from grafana_foundation_sdk.builders import dashboard

from deploy.grafana.panels import DATASOURCE, lines, table
from deploy.grafana.queries import SCOPE, named

_EVALUATION = ("namespace", "job", "evaluation")
_VERSION = (*_EVALUATION, "model", "model_version")
_LABELS = (*_VERSION, "check", "segment", "segment_value", "class", "severity")
_BY = ", ".join(_LABELS)
_NAME = "{{namespace}} {{evaluation}} {{model}} {{model_version}}"


def incident_panels(*matchers: str) -> list[Any]:
    def gauge(name: str) -> str:
        return SCOPE.gauge(f"check_{name}", *matchers, by=_BY)

    failing = f"sum by ({', '.join(_VERSION)}) ({gauge('failing')})"
    return [
        table(
            "Open incidents",
            "The checks that fail now, with their rate since the fall began. Empty if none does.",
            _LABELS,
            {
                "Observed": gauge("observed"),
                "Target": gauge("target"),
                "Sample size": gauge("sample_size"),
                "Worsenings": gauge("worsenings"),
                "Since": f"1000 * {gauge('since_timestamp_seconds')}",
            },
            units={"Sample size": "short", "Worsenings": "none", "Since": "dateTimeAsIso"},
            sort_by="severity",
            span=16,
        ),
        lines(
            "Failing checks", "Open incidents of each version.", {_NAME: failing}, "none", span=8
        ),
        problem_panel(),
    ]


def problem_panel() -> Any:
    by = ", ".join(_EVALUATION)
    each = SCOPE.gauge("problem", by=f"{by}, problem")
    legend = "{{namespace}} {{evaluation}} {{problem}}"
    return lines(
        "Problems with the data",
        "1 while a problem lasts. The page gives its cause, its cure and what it withholds.",
        {legend: f"{each} > 0 or sum by ({by}) ({each}) == 0"},
        "none",
        span=24,
    )


def incident_marks(*matchers: str) -> dashboard.AnnotationQuery:
    failing = SCOPE.gauge("check_failing", *matchers, by=_BY)
    marks = dashboard.AnnotationQuery().name("Incidents").datasource(DATASOURCE)
    title, query = named(
        "{{check}} of {{model}} {{model_version}} {{segment}} {{segment_value}} {{class}}",
        f"{failing} == 1",
    )
    return marks.enable(True).icon_color("orange").expr(query).title_format(title)
