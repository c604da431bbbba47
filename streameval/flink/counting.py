"""The counting rules as views: from accepted events to `cases`, which the cells count."""

from collections.abc import Iterator

from streameval.config.evaluation import Evaluation
from streameval.flink import sql
from streameval.flink.layout import ACCEPTED, Layout
from streameval.flink.rows import Logged
from streameval.flink.sql import FALSE, TRUE, quoted

_IS_ACCEPTED = f"verdict = {quoted(ACCEPTED)}"


def case_views(layout: Layout) -> Iterator[str]:
    settings, stream = layout.settings, layout.settings.predictions
    names = ["event_time", "model_name", "model_version", "score"]
    names += [f"segment_{number + 1}" for number in range(len(stream.segments))]
    optional = {
        "logged": (settings.production.is_logged, f"{Logged.NOTHING}"),
        "weight": (stream.weight is not None, "1e0"),
        "outcome_weight": (stream.outcome_weight is not None, "1e0"),
        "amount": (stream.amount is not None, "CAST(NULL AS DOUBLE)"),
    }
    own = {name: name if is_set else default for name, (is_set, default) in optional.items()}
    shared = {
        "logged": own["logged"],
        "made_weight": own["weight"],
        "observable_weight": f"{own['weight']} * {own['outcome_weight']}",
    }

    def select(columns: dict[str, str], source: str) -> str:
        named = (f"{value} AS {name}" for name, value in sorted((shared | columns).items()))
        return sql.select([", ".join(names), *named], source)

    as_read = dict.fromkeys(("labelled_at", "reported_at", "known_at"), "event_time")
    as_read |= {"made": "1", "label_weight": "1e0", "amount": own["amount"]}
    accepted = f"predictions_read WHERE {_IS_ACCEPTED}"
    if settings.id_paths("predictions") is None:
        as_read |= {"is_settled": TRUE, "labelled": TRUE, "positive": "positive"}
        yield "-- With no id, every record counts.\n" + sql.view("cases", select(as_read, accepted))
        return

    yield "-- Everything that can bear on a prediction.\n" + _evidence(settings)
    yield _matches(settings, names + [name for name in own if own[name] == name])
    as_read |= dict.fromkeys(("is_settled", "labelled", "positive"), FALSE)
    as_matched = {"made": "-is_duplicate", "is_settled": "is_duplicate = 0"}
    as_matched |= _from_labels(settings, own["amount"])
    yield (
        "-- A prediction is `made` when it is read, and a duplicate takes that back. So a label\n"
        "-- leaves the many cells of predictions alone. Only a settled row can be an outcome.\n"
    ) + sql.view("cases", select(as_read, accepted), "UNION ALL", select(as_matched, "matched"))


def _label_numbers(settings: Evaluation) -> list[str]:
    """The columns that a label brings. An already joined record has one weight, its own."""
    if settings.labels is None:
        return ["amount"] if settings.predictions.amount is not None else []
    return [key for key in ("weight", "amount") if getattr(settings.labels, key) is not None]


def _evidence(settings: Evaluation) -> str:
    def accepted(stream: str, *columns: str) -> str:
        query = sql.select(["id, event_time, place", *columns], f"{stream}_read")
        return f"{query} WHERE {_IS_ACCEPTED}"

    model, numbers = "model_name, model_version", _label_numbers(settings)
    if settings.labels is None:
        return sql.view("evidence", accepted("predictions", model, "positive", *numbers))
    unknown = [f"CAST(NULL AS DOUBLE) AS {name}" for name in numbers]
    return sql.view(
        "evidence",
        accepted("predictions", model, "CAST(NULL AS BOOLEAN) AS positive", *unknown),
        "UNION ALL",
        accepted("labels", sql.NO_TEXT, sql.NO_TEXT, "positive", *numbers),
    )


def _matches(settings: Evaluation, carried: list[str]) -> str:
    same_model = "e.model_name = p.model_name AND e.model_version = p.model_version"
    # A prediction that meets itself gets a row without an outer join, whose retractions would
    # make each MIN and MAX keep all its inputs.
    precedes = "<=" if settings.rules.missing_is_negative else "<"
    # A label as text that sorts by its place, so that MAX finds all that the latest one says.
    label = "e.place || CASE WHEN e.positive THEN '|+' WHEN NOT e.positive THEN '|-' END"
    numbers = "".join(
        f"\n  || '|' || COALESCE(CAST(e.{name} AS STRING), '')" for name in _label_numbers(settings)
    )
    label_time = "CASE WHEN e.positive IS NOT NULL THEN e.event_time END"
    own = ", ".join(f"p.{column}" for column in carried)
    columns = [
        own,
        f"MAX(CASE WHEN {same_model}\n  AND e.place < p.place THEN 1 ELSE 0 END) AS is_duplicate",
        f"MAX({label}{numbers}) AS latest_label",
        f"MIN({label_time}) AS first_label_time",
    ]
    if settings.rules.missing_is_negative:
        columns.append("MIN(CASE WHEN e.positive THEN e.event_time END) AS first_positive_time")
    else:
        columns += [f"MIN({label}) AS first_label", f"MAX({label_time}) AS latest_label_time"]
    return (
        "-- A row for each prediction, from its labels and earlier copies within the label wait.\n"
        "-- A correction, or an earlier copy that is read later, updates the row.\n"
    ) + sql.view(
        "matched",
        sql.select(columns, "predictions_read AS p JOIN evidence AS e ON p.id = e.id"),
        f"WHERE p.{_IS_ACCEPTED}",
        f"  AND ABS(e.event_time - p.event_time) <= {settings.label_wait}",
        "  AND (e.positive IS NOT NULL",
        f"    OR {same_model} AND e.place {precedes} p.place)",
        f"GROUP BY p.place, {own}",
    )


def _from_labels(settings: Evaluation, own_amount: str) -> dict[str, str]:
    """What its labels say of a prediction. `known_at` is when its present class became known."""

    def since(label_time: str) -> str:
        return f"GREATEST(event_time, COALESCE({label_time}, event_time))"

    numbers = {
        name: f"CAST(NULLIF(SPLIT_INDEX(latest_label, '|', {place}), '') AS DOUBLE)"
        for place, name in enumerate(_label_numbers(settings), 2)
    }
    positive = "(POSITION('|+' IN latest_label) > 0) IS TRUE"
    columns = {
        "labelled": "latest_label IS NOT NULL",
        "positive": positive,
        "labelled_at": since("first_label_time"),
        "reported_at": "event_time",
        "label_weight": f"COALESCE({numbers['weight']}, 1e0)" if "weight" in numbers else "1e0",
        "amount": f"COALESCE({numbers['amount']}, {own_amount})"
        if "amount" in numbers
        else own_amount,
    }
    if settings.rules.missing_is_negative:
        columns["reported_at"] = since("first_positive_time")
        return columns | {"known_at": since(f"CASE WHEN {positive} THEN first_positive_time END")}
    is_corrected = f"({positive}) <> (POSITION('|+' IN first_label) > 0)"
    label_time = sql.case([(is_corrected, "latest_label_time")], "first_label_time")
    return columns | {"known_at": since(label_time)}
