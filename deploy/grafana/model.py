"""One version of one model, and the model's other versions beside it."""

from typing import Any

from grafana_foundation_sdk.builders.dashboard import Dashboard

from deploy.grafana.comparisons import comparisons
from deploy.grafana.frame import framed, label_variable, target_variables, window_variable
from deploy.grafana.incidents import incident_marks, incident_panels
from deploy.grafana.panels import SHARE, banded, bars, label_stat, lines, stat, table
from deploy.grafana.queries import MODEL, SCOPE, VERSION, WINDOW


def _gauge(metric: str, *matchers: str, by: str = "") -> str:
    return SCOPE.gauge(metric, VERSION, WINDOW, *matchers, by=by)


def _in_production(metric: str, *matchers: str, by: str = "") -> str:
    return SCOPE.in_production(metric, VERSION, WINDOW, *matchers, by=by)


def _objective(kind: str) -> str:
    return SCOPE.gauge("objective", f'kind="{kind}"')


def _with_band(metric: str) -> Any:
    title = metric.replace("_", " ").capitalize()
    return banded(
        title,
        "With its 95% confidence band, and the floor if one is set. A gap means undefined.",
        {
            title: _in_production(metric),
            "lower": _gauge(f"{metric}_lower"),
            "upper": _gauge(f"{metric}_upper"),
        }
        | ({} if metric == "amount_precision" else {"floor": _objective(f"min_{metric}")}),
    )


def _cells(positive: str, negative: str) -> str:
    cells = _in_production("confusion", f'cell=~"{positive}|{negative}"', by="cell")
    for actual, cell in (("positive", positive), ("negative", negative)):
        cells = f'label_replace({cells}, "actually", "{actual}", "cell", "{cell}")'
    return f"max by (actually) ({cells})"


def _quality() -> list[Any]:
    matrix = {"Predicted negative": _cells("fn", "tn"), "Predicted positive": _cells("tp", "fp")}
    return [
        stat("Recall", "TP / (TP + FN).", _in_production("recall"), SHARE),
        stat("Precision", "TP / (TP + FP).", _in_production("precision"), SHARE),
        stat("Accuracy", "(TP + TN) / N.", _gauge("accuracy"), SHARE),
        stat("Positives", "The positives behind recall.", _gauge("actual_positives"), "short"),
        stat("Predictions", "Made in the window.", _gauge("predictions"), "short"),
        stat(
            "Window filled",
            "How much of the window has been observed.",
            SCOPE.gauge("window_fill_ratio", WINDOW),
            SHARE,
        ),
        _with_band("recall"),
        _with_band("precision"),
        lines(
            "F-scores",
            "A higher beta gives recall more weight.",
            {"F{{beta}}": _in_production("f_score", by="beta"), "F1 floor": _objective("min_f1")},
        ),
        lines(
            "Errors",
            "The share of positives missed, of negatives flagged, and of all outcomes wrong.",
            {
                "false negative rate": _gauge("false_negative_rate"),
                "false positive rate": _gauge("false_positive_rate"),
                "error rate": _gauge("error_rate"),
                "false positive limit": _objective("max_false_positive_rate"),
            },
        ),
        table(
            "Confusion matrix",
            "At the production threshold, weighted if weights are set.",
            ["actually"],
            matrix,
            units=dict.fromkeys(matrix, "locale"),
            span=8,
        ),
    ]


def _money() -> list[Any]:
    cells = _gauge("amount_confusion", 'cell!="tn"', by="cell")
    costs = {"production": _gauge("cost"), "cheapest threshold": _gauge("best_threshold_cost")}
    return [
        _with_band("amount_recall"),
        _with_band("amount_precision"),
        lines(
            "Value",
            "Caught (tp), missed (fn) and flagged wrongly (fp).",
            {"{{cell}}": cells},
            "short",
            span=12,
        ),
        lines("Cost of the errors", "In the window, if `costs` is set.", costs, "short", span=12),
    ]


def _measured_recall() -> str:
    """The one that the alerts use, named in the label `which`."""
    provisional, settled = (
        f'label_replace({query}, "which", "{name}", "", "")'
        for name, query in (
            ("provisional", _gauge("provisional_recall")),
            ("measured", _in_production("recall")),
        )
    )
    return f"{provisional} or on () {settled}"


def _early_signals() -> list[Any]:
    return [
        lines(
            "Estimated and provisional",
            "Estimates come from the scores alone: they see a changed population, not a changed "
            "concept. Measured recall is provisional under `missing_label: negative`.",
            {
                "estimated recall": _gauge("estimated_recall"),
                "estimated precision": _gauge("estimated_precision"),
                "{{which}} recall": _measured_recall(),
            },
            span=6,
        ),
        lines(
            "Flagged and positive",
            "The share of predictions flagged, and of outcomes that are truly positive.",
            {"flagged": _gauge("predicted_positive_ratio"), "positive": _gauge("positive_ratio")},
            span=6,
        ),
        lines(
            "Label coverage",
            "The share labelled so far. Lines far apart bias recall, unless weights are set or a "
            "missing label is a negative.",
            {"predicted {{predicted}}": _gauge("label_coverage_ratio", by="predicted")},
            span=6,
        ),
        lines(
            "Label delay",
            "From a prediction to its first label.",
            {
                "median": _gauge("label_delay_median_seconds"),
                "95th percentile": _gauge("label_delay_p95_seconds"),
            },
            "s",
            span=6,
        ),
    ]


def _thresholds() -> list[Any]:
    production = SCOPE.gauge("production_threshold_info", VERSION, by="threshold")
    return [
        bars(
            "By threshold",
            "What each configured threshold would give.",
            "threshold",
            {name.title(): _gauge(name, by="threshold") for name in ("recall", "precision")},
        ),
        table(
            "Best thresholds",
            "The best threshold for each objective, and what it would give.",
            ["objective"],
            {
                "Threshold": _gauge("best_threshold", by="objective"),
                "Recall": _gauge("best_threshold_recall", by="objective"),
                "Precision": _gauge("best_threshold_precision", by="objective"),
            },
            units={"Threshold": "none"},
            span=8,
        ),
        label_stat("In production", "The threshold in use.", production, "threshold"),
    ]


def _scores() -> list[Any]:
    ranking = {"ROC AUC": _gauge("roc_auc"), "average precision": _gauge("average_precision")}
    losses = {
        "log loss": _gauge("log_loss"),
        "Brier score": _gauge("brier_score"),
        "calibration error": _gauge("calibration_error"),
    }
    level = {"mean score": _gauge("mean_score"), "positive ratio": _gauge("positive_ratio")}
    return [
        lines("Ranking", "If these hold while recall falls, move the threshold.", ranking, "none"),
        lines("Losses", "Lower is better. Only for scores that are probabilities.", losses, "none"),
        lines("Calibration", "A calibrated model keeps these together.", level, "none"),
    ]


def _versions() -> list[Any]:
    def each(metric: str) -> dict[str, str]:
        query = SCOPE.gauge if metric == "predictions" else SCOPE.in_production
        return {
            "{{model}} {{model_version}}": query(metric, MODEL, WINDOW, by="model, model_version")
        }

    return [
        lines("Recall by version", "At the production threshold.", each("recall")),
        lines("Precision by version", "At the production threshold.", each("precision")),
        lines("Predictions by version", "Made in the window.", each("predictions"), "short"),
    ]


def _segments() -> list[Any]:
    by = "segment, segment_value"
    cells = _gauge("segment_confusion", 'cell=~"tp|fn"', by=f"{by}, cell")
    positives = f"sum by ({by}) ({cells})"
    least = _objective("min_positives")
    recall = f"{_gauge('segment_recall', by=by)} >= 0 and {positives} >= scalar({least})"
    worst = f"bottomk(10, {recall})"
    busiest = f"topk(10, {_gauge('segment_predictions', by=by)} > 0)"
    flagged = f"{_gauge('segment_predicted_positive_ratio', by=by)} and {busiest}"
    value = "{{segment}} {{segment_value}}"
    about = "The ten lowest in recall, of those with at least `min_positives` positives."
    return [
        table(
            "Worst segments",
            about,
            ["segment", "segment_value"],
            {
                "Recall": worst,
                "Precision": f"{_gauge('segment_precision', by=by)} and {worst}",
                "Positives": f"{positives} and {worst}",
            },
            units={"Positives": "short"},
            sort_by="Recall",
        ),
        lines("Recall of the worst segments", about, {value: worst}, span=12),
        lines(
            "Flagged by segment",
            "The flag rate of the ten values with the most predictions. It needs no labels.",
            {value: flagged},
            span=12,
        ),
        lines(
            "Predictions by segment", "The ten with the most.", {value: busiest}, "short", span=12
        ),
    ]


def model() -> Dashboard:
    variables = [
        *target_variables(many=False),
        label_variable("model", SCOPE.raw("production_threshold_info")),
        label_variable("model_version", SCOPE.raw("production_threshold_info", MODEL)),
        window_variable(),
    ]
    rows = {
        "Incidents": incident_panels(VERSION),
        "Quality": _quality(),
        "By value, where amounts are set": _money(),
        "Before the labels are in": _early_signals(),
        "Versions": _versions(),
        "Against the baseline": comparisons(),
        "Segments": _segments(),
        "Thresholds": _thresholds(),
        "With no threshold": _scores(),
    }
    return framed("model", "Model", variables, rows).annotation(incident_marks(VERSION))
