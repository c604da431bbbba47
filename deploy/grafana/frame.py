"""What every dashboard has: its variables, its links and its rows."""

from collections.abc import Mapping, Sequence
from typing import Any

from grafana_foundation_sdk.builders import dashboard
from grafana_foundation_sdk.models.dashboard import (
    DashboardCursorSync,
    DashboardLinkType,
    VariableOption,
    VariableRefresh,
    VariableSort,
)

from deploy.grafana.panels import DATASOURCE
from deploy.grafana.queries import SCOPE, TARGET, chosen

_EVERYTHING = VariableOption(text="All", value="$__all")


def framed(
    uid: str,
    title: str,
    variables: Sequence[dashboard.QueryVariable],
    rows: Mapping[str, Sequence[Any]],
) -> dashboard.Dashboard:
    others = dashboard.DashboardLink("streameval").type(DashboardLinkType.DASHBOARDS)
    board = (
        dashboard.Dashboard(f"streameval / {title}")
        .uid(f"streameval-{uid}")
        .tags(["streameval"])
        .time("now-1h", "now")
        .refresh("30s")
        .tooltip(DashboardCursorSync.CROSSHAIR)
        .link(others.tags(["streameval"]).keep_time(True))
        .with_variable(
            dashboard.DatasourceVariable("datasource").label("Data source").type("prometheus")
        )
    )
    for variable in variables:
        board.with_variable(variable)
    for heading, panels in rows.items():
        board.with_row(dashboard.Row(heading))
        for panel in panels:
            board.with_panel(panel)
    return board


def target_variables(
    *, many: bool, exporting: str = "evaluation_info"
) -> list[dashboard.QueryVariable]:
    """Each narrows the next, among the evaluations that are `exporting` a metric.

    All replicas are taken by default, whatever `many` is.
    """
    variables, matchers = [], list[str]()
    for label in TARGET:
        series = f"streameval_{exporting}{{{', '.join(matchers)}}}"
        variable = label_variable(label, series)
        if many or label == "instance":
            variable.multi(True).include_all(True).all_value(".*").current(_EVERYTHING)
        variables.append(variable)
        matchers.append(chosen(label))
    return variables


def fleet_variables() -> list[Any]:
    """Like `target_variables`, with the stopped evaluations too, and narrowed by a tag."""
    variables, matchers = list[Any](), list[str]()
    for label in ("namespace", "job", "instance", "$tag", "evaluation"):
        name = "tag_value" if label == "$tag" else label
        if label == "$tag":
            # A label's name cannot be quoted, so it is picked and never typed.
            tag = _variable("tag", "label_names(streameval_evaluation_up)")
            tag.allow_custom_value(False).current(VariableOption(text="team", value="team"))
            variables.append(tag)
        query = f"label_values(streameval_evaluation_up{{{', '.join(matchers)}}}, {label})"
        variable = _variable(name, query).sort(VariableSort.ALPHABETICAL_ASC)
        variable.multi(True).include_all(True).current(_EVERYTHING)
        # With no value of its own, "All" stands for the evaluations that have the tag.
        variables.append(variable if label == "evaluation" else variable.all_value(".*"))
        matchers.append(chosen(label, name))
    return variables


def label_variable(label: str, series: str) -> dashboard.QueryVariable:
    return _variable(label, f"label_values({series}, {label})").sort(VariableSort.ALPHABETICAL_ASC)


def window_variable() -> dashboard.QueryVariable:
    """From the shortest to the longest."""
    query = f"query_result(sort(max by (window) ({SCOPE.raw('window_seconds')})))"
    return _variable("window", query).regex('/window="([^"]+)"/').sort(VariableSort.DISABLED)


def _variable(name: str, query: str) -> dashboard.QueryVariable:
    return (
        dashboard.QueryVariable(name)
        .label(name.replace("_", " ").capitalize())
        .datasource(DATASOURCE)
        .query(query)
        .refresh(VariableRefresh.ON_TIME_RANGE_CHANGED)
    )
