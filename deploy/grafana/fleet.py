"""Every evaluation and model at a glance."""

from typing import Any

from grafana_foundation_sdk.builders.dashboard import Dashboard

from deploy.grafana.frame import fleet_variables, framed, window_variable
from deploy.grafana.incidents import incident_marks, incident_panels
from deploy.grafana.panels import lines, properties, stat, table
from deploy.grafana.queries import SCOPE, WINDOW, chosen

_LABELS = ("namespace", "job", "evaluation", "model", "model_version")
_BY = ", ".join(_LABELS)
_EVALUATION = "namespace, job, evaluation"
_STOPPED = f"1 - min by ({_EVALUATION}) ({SCOPE.raw('evaluation_up')})"
_STATES = {
    "stopped": "red",
    "failing": "red",
    "cut off from Kafka": "orange",
    "warning": "orange",
    "not measured": "text",
    "fine": "green",
}
"""From the worst, with their colours."""
_NAME = "{{namespace}} {{evaluation}} {{model}} {{model_version}}"


def _gauge(metric: str) -> str:
    return SCOPE.gauge(metric, WINDOW, by=_BY)


def _in_production(metric: str) -> str:
    return SCOPE.in_production(metric, WINDOW, by=_BY)


def _macro(metric: str) -> str:
    return SCOPE.gauge(f"overall_{metric}", WINDOW, 'average="macro"', by=_BY)


def _totals() -> list[Any]:
    alerts = (
        'ALERTS{alertname=~"Streameval.+", alertstate="firing", '
        # An alert about a whole process has no evaluation.
        f"{chosen('namespace')}, {chosen('job')}, evaluation=~`${{evaluation:regex}}|`}}"
    )
    rate = SCOPE.per_second("events_total", by=f"{_EVALUATION}, stream")
    up = f"max by ({_EVALUATION}) ({SCOPE.raw('source_up')})"
    return [
        stat(
            "Alerts firing",
            "Also 0 if the alert rules are not installed.",
            f"count({alerts}) or vector(0)",
            "none",
            red_from=1,
        ),
        stat(
            "Cut off from Kafka",
            "Evaluations that no replica can read.",
            f"sum(1 - {up})",
            "none",
            red_from=1,
        ),
        stat(
            "Age of the numbers",
            "How far the slowest evaluation is behind, on its best replica.",
            f"max(min by ({_EVALUATION}) ({SCOPE.delay}))",
            "s",
            red_from=300,
        ),
        stat(
            "Stopped",
            "Evaluations that have stopped on a fault, on any replica.",
            f"sum({_STOPPED})",
            "none",
            red_from=1,
        ),
        stat(
            "Model versions",
            "Live versions.",
            f"count({_gauge('actual_positives')} or {_macro('recall')})",
            "none",
        ),
        stat("Events", "Predictions and labels accepted.", f"sum({rate})", "cps"),
    ]


def _evaluations() -> Any:
    def total(metric: str, *matchers: str) -> str:
        """On the replica that has the most."""
        each = f"sum by ({_EVALUATION}, instance) ({SCOPE.raw(metric, *matchers)})"
        return f"max by ({_EVALUATION}) ({each})"

    checks, problems = total("check_failing"), total("problem")
    conditions = [
        f"{_STOPPED} > 0",
        total("check_failing", 'severity="critical"') + " > 0",
        f"max by ({_EVALUATION}) ({SCOPE.raw('source_up')}) == 0",
        f"{checks} > 0 or {problems} > 0",
        f"{total('measured')} == 0",
        _STOPPED,
    ]
    state = "\nor ".join(f"0 * ({found}) + {rank}" for rank, found in enumerate(conditions))
    names = {
        str(rank): {"text": text, "color": colour, "index": rank}
        for rank, (text, colour) in enumerate(_STATES.items())
    }
    looks = {
        "mappings": [{"type": "value", "options": names}],
        "custom.cellOptions": {"type": "color-text"},
    }
    return table(
        "Evaluations",
        "Those in trouble first. Choose a tag and its value above to see one team's.",
        _LABELS[:3],
        {
            "State": state,
            "Checks failing": checks,
            "Problems": f"{problems} or 0 * {checks}",
            "Age of the numbers": f"min by ({_EVALUATION}) ({SCOPE.delay})",
        },
        units=dict.fromkeys(("State", "Checks failing", "Problems"), "none")
        | {"Age of the numbers": "s"},
        sort_by="State",
        span=24,
    ).override_by_name("State", properties(looks))


def _link_to(dashboard: str) -> Any:
    picked = "&".join(f"var-{label}=${{__data.fields.{label}:percentencode}}" for label in _LABELS)
    shared = "${window:queryparam}&${datasource:queryparam}&${__url_time_range}"
    link = {"title": "Open the model", "url": f"/d/streameval-{dashboard}?{picked}&{shared}"}
    return properties({"links": [link]})


def _models_with_classes() -> Any:
    recall = _macro("recall")
    return table(
        "Models with several classes",
        "Macro averages, lowest recall first. Click a model to open it.",
        _LABELS,
        {
            "Recall": f"{recall} >= 0",
            "Precision": _macro("precision"),
            "Accuracy": f"{_gauge('accuracy')} and {recall}",
        },
        sort_by="Recall",
        span=24,
    ).override_by_name("model", _link_to("classes"))


def _models() -> Any:
    return table(
        "Models",
        "At each model's production threshold, lowest recall first. Click a model to open it.",
        _LABELS,
        {
            # Grafana cannot sort around NaN. Without it, a model with no recall comes last.
            "Recall": f"{_in_production('recall')} >= 0",
            "Recall from": _gauge("recall_lower"),
            "Recall to": _gauge("recall_upper"),
            "Estimated recall": _gauge("estimated_recall"),
            "Precision": _in_production("precision"),
            "Flagged": _gauge("predicted_positive_ratio"),
            "ROC AUC": _gauge("roc_auc"),
            "Positives": _gauge("actual_positives"),
        },
        units={"ROC AUC": "none", "Positives": "short"},
        sort_by="Recall",
        span=24,
    ).override_by_name("model", _link_to("model"))


def fleet() -> Dashboard:
    trends = [
        lines("Recall", "At the production threshold.", {_NAME: _in_production("recall")}),
        lines("Precision", "At the production threshold.", {_NAME: _in_production("precision")}),
        lines(
            "Flagged",
            "The share of predictions that are positive. It needs no labels, so it moves first.",
            {_NAME: _gauge("predicted_positive_ratio")},
        ),
    ]
    variables = [*fleet_variables(), window_variable()]
    rows = {
        "Now": [
            *_totals(),
            _evaluations(),
            *incident_panels(),
            _models(),
            _models_with_classes(),
        ],
        "Trends": trends,
    }
    return framed("fleet", "Fleet", variables, rows).annotation(incident_marks())
