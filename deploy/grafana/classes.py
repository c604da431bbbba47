"""One version of a model with several classes."""

from typing import Any

from grafana_foundation_sdk.builders.dashboard import Dashboard

from deploy.grafana.frame import framed, label_variable, target_variables, window_variable
from deploy.grafana.incidents import incident_marks, incident_panels
from deploy.grafana.panels import SHARE, banded, bars, heat_map, lines, stat, table
from deploy.grafana.queries import MODEL, SCOPE, VERSION, WINDOW, chosen

_CLASS, _MACRO = chosen("class"), 'average="macro"'
_CELL = "actual, predicted"


def _gauge(metric: str, *matchers: str, by: str = "") -> str:
    return SCOPE.gauge(metric, VERSION, WINDOW, *matchers, by=by)


def _in_production(metric: str, *matchers: str, by: str = "") -> str:
    """A multilabel class may have its own threshold, the only one at which it has bounds.

    Under `export: minimal` there are no bounds, and no other thresholds either.
    """
    bounds = SCOPE.raw("class_recall_lower", VERSION, WINDOW)
    series = SCOPE.raw(metric, VERSION, WINDOW, *matchers)
    own = f"{series} and on (job, instance, class, threshold) {bounds}"
    return SCOPE.one_replica(f"({own}\n  or {series} unless on (job, instance) {bounds})", by)


def _overall() -> list[Any]:
    def averages(metric: str) -> dict[str, str]:
        return {"{{average}}": _gauge(f"overall_{metric}", by="average")}

    agreement = {
        "Cohen's kappa": _gauge("cohen_kappa"),
        "Matthews correlation": _gauge("matthews_correlation"),
        "log loss": _gauge("log_loss"),
    }
    about = "Macro counts each class alike, micro each outcome. Weighted is by support."
    filled = SCOPE.gauge("window_fill_ratio", WINDOW)
    return [
        stat("Accuracy", "Multiclass: the share that was right.", _gauge("accuracy"), SHARE),
        stat("Macro recall", "The classes' mean.", _gauge("overall_recall", _MACRO), SHARE),
        stat("Macro precision", "The classes' mean.", _gauge("overall_precision", _MACRO), SHARE),
        stat("Predictions", "Made in the window.", _gauge("predictions"), "short"),
        stat("Labelled", "The share labelled so far.", _gauge("label_coverage_ratio"), SHARE),
        stat("Window filled", "How much of the window has been observed.", filled, SHARE),
        lines("Recall", about, averages("recall")),
        lines("Precision", about, averages("precision")),
        lines("Agreement and loss", "Multiclass. Log loss needs `scores`.", agreement, "none"),
    ]


def _classes() -> list[Any]:
    def worst(count: int, query: str) -> str:
        upper = _gauge("class_recall_upper", by="class")
        return f"{query} and bottomk({count}, ({upper} or {recall}) >= 0)"

    recall, precision = (_in_production(f"class_{m}", by="class") for m in ("recall", "precision"))
    cells = _in_production("class_confusion", 'cell=~"tp|fn"', by="class, cell")
    about = (
        "Chosen by the top of recall's 95% interval, so that a few unlucky outcomes do not lead."
    )
    return [
        table(
            "The 30 worst classes",
            about,
            ["class"],
            {
                "Recall": worst(30, recall),
                "Recall up to": worst(30, _gauge("class_recall_upper", by="class")),
                "Precision": worst(30, precision),
                "Support": worst(30, f"sum by (class) ({cells})"),
            },
            units={"Support": "short"},
            sort_by="Recall up to",
        ),
        lines("Recall of the worst classes", about, {"{{class}}": worst(5, recall)}, span=12),
    ]


def _confusions() -> list[Any]:
    matrix = _gauge("confusion_matrix", by=_CELL)
    support = f"sum by (actual) ({matrix})"
    shares = f"({matrix} / on (actual) group_left {support})"
    rows = f"topk(30, {support})"
    columns, diagonal = (f'label_join({q}, "predicted", "", "actual")' for q in (rows, support))
    commonest = f"topk(15, {matrix} unless {diagonal})"

    def shown(cells: str) -> str:
        return f"({cells}\nand on (actual) {rows}\nand on (predicted) {columns})"

    about = "Multiclass, of the 30 commonest classes. Rows are actual, and columns predicted."
    return [
        heat_map("Confusion matrix by row", about, shown(shares), columns, SHARE),
        heat_map("Confusion matrix", about, shown(matrix), columns, "short"),
        table(
            "Commonest confusions",
            "Multiclass. The page has examples of each.",
            ["actual", "predicted"],
            {"Outcomes": commonest, "Of actual": f"{shares} and {commonest}"},
            units={"Outcomes": "short"},
            sort_by="Outcomes",
            descending=True,
        ),
        bars(
            "How much could be automated",
            "Multiclass: the share whose confidence passes each threshold, and its accuracy.",
            "threshold",
            {
                "Automated": _gauge("confident_ratio", by="threshold"),
                "Accuracy": _gauge("confident_accuracy", by="threshold"),
            },
        ),
    ]


def _one_class() -> list[Any]:
    def with_band(metric: str) -> Any:
        title = f"Class {metric}"
        bounds = {end: _gauge(f"class_{metric}_{end}", _CLASS) for end in ("lower", "upper")}
        about = "Of the class chosen above, with its 95% confidence band. A gap means undefined."
        return banded(title, about, {title: _in_production(f"class_{metric}", _CLASS), **bounds})

    cells = _in_production("class_confusion", _CLASS, 'cell!="tn"', by="cell")
    ranking = {
        "ROC AUC": _gauge("class_roc_auc", _CLASS),
        "average precision": _gauge("class_average_precision", _CLASS),
    }
    about = "Caught (tp), missed (fn) and predicted wrongly (fp)."
    return [
        with_band("recall"),
        with_band("precision"),
        lines("Class outcomes", about, {"{{cell}}": cells}, "short", span=12),
        lines("Class ranking", "Needs `scores`.", ranking, "none", span=12),
    ]


def _parts() -> list[Any]:
    by = "segment, segment_value"
    worst = f"bottomk(10, {_gauge('segment_overall_recall', _MACRO, by=by)} >= 0)"
    precision = _gauge("segment_overall_precision", _MACRO, by=by)
    versions = SCOPE.gauge("overall_recall", WINDOW, _MACRO, by="model, model_version")
    return [
        table(
            "Worst segments",
            "The ten lowest in macro recall.",
            ["segment", "segment_value"],
            {"Recall": worst, "Precision": f"{precision} and {worst}"},
            sort_by="Recall",
        ),
        lines("Recall by version", "Macro.", {"{{model}} {{model_version}}": versions}, span=12),
    ]


def classes() -> Dashboard:
    variables = [
        *target_variables(many=False, exporting="overall_recall"),
        label_variable("model", SCOPE.raw("overall_recall")),
        label_variable("model_version", SCOPE.raw("overall_recall", MODEL)),
        window_variable(),
        label_variable("class", SCOPE.raw("class_recall", VERSION)),
    ]
    rows = {
        "Incidents": incident_panels(VERSION),
        "Overall": _overall(),
        "Classes": _classes(),
        "Confusions": _confusions(),
        "$class against the rest": _one_class(),
        "Segments and versions": _parts(),
    }
    return framed("classes", "Classes", variables, rows).annotation(incident_marks(VERSION))
