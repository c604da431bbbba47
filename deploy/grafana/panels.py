"""The few kinds of panel that the dashboards use. Queries are keyed by what they are called."""

from collections.abc import Mapping, Sequence
from string import ascii_uppercase
from typing import Any

from grafana_foundation_sdk.builders import barchart, common, dashboard, prometheus
from grafana_foundation_sdk.builders import stat as stat_panel
from grafana_foundation_sdk.builders import table as table_panel
from grafana_foundation_sdk.builders import timeseries as timeseries_panel
from grafana_foundation_sdk.models import common as kinds
from grafana_foundation_sdk.models.dashboard import (
    DataTransformerConfig,
    DynamicConfigValue,
    FieldColorModeId,
    Threshold,
    ThresholdsMode,
)
from grafana_foundation_sdk.models.prometheus import PromQueryFormat

from deploy.grafana.queries import named

DATASOURCE = kinds.DataSourceRef(type_val="prometheus", uid="${datasource}")
SHARE = "percentunit"
Queries = Mapping[str, str]


def stat(title: str, about: str, query: str, unit: str, red_from: float | None = None) -> Any:
    colours = [Threshold(color="text")]
    if red_from is not None:
        colours = [Threshold(color="green"), Threshold(value=red_from, color="red")]
    return (
        _panel(stat_panel.Panel(), title, about, unit, 4)
        .height(4)
        .targets([target.instant() for target in _targets({title: query})])
        # Not "lastNotNull": an undefined ratio must not show as an older number.
        .reduce_options(common.ReduceDataOptions().calcs(["last"]))
        .graph_mode(kinds.BigValueGraphMode.NONE)
        .color_scheme(dashboard.FieldColor().mode(FieldColorModeId.THRESHOLDS))
        .thresholds(dashboard.ThresholdsConfig().mode(ThresholdsMode.ABSOLUTE).steps(colours))
    )


def label_stat(title: str, about: str, query: str, label: str) -> Any:
    """Shows a label of the series in place of its value."""
    (target,) = _targets({f"{{{{{label}}}}}": query})
    panel = stat(title, about, query, "none").height(9)
    return panel.targets([target.instant()]).text_mode(kinds.BigValueTextMode.NAME)


def lines(title: str, about: str, queries: Queries, unit: str = SHARE, span: int = 8) -> Any:
    queries = dict(named(legend, query) for legend, query in queries.items())
    return (
        _with_legend(_panel(timeseries_panel.Panel(), title, about, unit, span))
        .targets([target.range() for target in _targets(queries)])
        .show_points(kinds.VisibilityMode.NEVER)
        .line_width(2)
    )


def banded(title: str, about: str, queries: Queries) -> Any:
    """Shades from `lower` to `upper` around the query named `title`, and dashes `floor`."""
    blue = {"color": {"mode": "fixed", "fixedColor": "blue"}}
    edge = blue | {
        "custom.lineWidth": 0,
        "custom.hideFrom": {"legend": True, "tooltip": False, "viz": False},
    }
    floor = {
        "color": {"mode": "fixed", "fixedColor": "red"},
        "custom.lineStyle": {"fill": "dash", "dash": [10, 10]},
    }
    return (
        lines(title, about, queries, span=12)
        .override_by_name(title, properties(blue))
        .override_by_name("lower", properties(edge))
        .override_by_name(
            "upper", properties(edge | {"custom.fillBelowTo": "lower", "custom.fillOpacity": 20})
        )
        .override_by_name("floor", properties(floor))
    )


def table(
    title: str,
    about: str,
    labels: Sequence[str],
    columns: Queries,
    *,
    units: Mapping[str, str] = {},
    sort_by: str | None = None,
    descending: bool = False,
    span: int = 12,
) -> Any:
    """One row for each combination of `labels`. A column is a share unless `units` says not."""
    panel = _merged(_panel(table_panel.Panel(), title, about, SHARE, span), labels, columns)
    for column, unit in (dict.fromkeys(labels, "string") | dict(units)).items():
        panel.override_by_name(column, properties({"unit": unit}))
    return _sorted(panel, sort_by or labels[0], descending)


def bars(title: str, about: str, label: str, columns: Queries) -> Any:
    """A group of bars for each value of `label`, which must be a number."""
    panel = _with_legend(_panel(barchart.Panel(), title, about, SHARE, 12))
    panel.override_by_name(label, properties({"unit": "string"}))
    in_order = _sorted(_converted(_merged(panel, [label], columns), label, "number"), label)
    return _converted(in_order, label, "string").x_field(label)


def heat_map(title: str, about: str, cells: str, diagonal: str, unit: str) -> Any:
    """A table with a row for each `actual`, a column for each `predicted`, and shaded cells.

    Grafana orders both as their names first come. So every cell of `diagonal` comes first, as 0
    if `cells` lacks it.
    """
    filled = f"{cells} and {diagonal} or 0 * {diagonal}"
    first = f'label_replace({filled}, "order", "0$1", "actual", "(?s)(.*)")'
    rest = f'label_replace({cells}, "order", "1", "", "")'
    (target,) = _targets({title: f"{first}\nor on (actual, predicted) {rest}"})
    grouping = {"rowField": "actual", "columnField": "predicted", "valueField": "Value"}
    shaded = {"custom.cellOptions": {"type": "color-background"}, "custom.minWidth": 50}
    panel = (
        _panel(table_panel.Panel(), title, about, unit, 12)
        .height(14)
        .targets([target.instant().format(PromQueryFormat.TABLE)])
        .color_scheme(dashboard.FieldColor().mode(FieldColorModeId.CONTINUOUS_BLUES))
        .override_by_field_type("number", properties(shaded))
        .override_by_field_type("string", properties({"unit": "string"}))
    )
    options = grouping | {"emptyValue": "null"}
    return _sorted(panel, "order").with_transformation(
        DataTransformerConfig(id_val="groupingToMatrix", options=options)
    )


def properties(values: Mapping[str, object]) -> list[DynamicConfigValue]:
    return [DynamicConfigValue(id_val=key, value=value) for key, value in values.items()]


def _panel(panel: Any, title: str, about: str, unit: str, span: int) -> Any:
    return panel.title(title).description(about).datasource(DATASOURCE).unit(unit).span(span)


def _with_legend(panel: Any) -> Any:
    legend = common.VizLegendOptions().show_legend(True).display_mode(kinds.LegendDisplayMode.LIST)
    tooltip = common.VizTooltipOptions().mode(kinds.TooltipDisplayMode.MULTI)
    return panel.legend(legend.placement(kinds.LegendPlacement.BOTTOM)).tooltip(tooltip)


def _targets(queries: Queries) -> list[prometheus.Dataquery]:
    return [
        prometheus.Dataquery().datasource(DATASOURCE).ref_id(letter).expr(expr).legend_format(name)
        for letter, (name, expr) in zip(ascii_uppercase, queries.items(), strict=False)
    ]


def _merged(panel: Any, labels: Sequence[str], columns: Queries) -> Any:
    names = {
        f"Value #{letter}": name for letter, name in zip(ascii_uppercase, columns, strict=False)
    }
    arrangement = {
        "excludeByName": {"Time": True},
        "indexByName": {name: index for index, name in enumerate([*labels, *names])},
        "renameByName": names,
    }
    return (
        panel.targets([one.instant().format(PromQueryFormat.TABLE) for one in _targets(columns)])
        .with_transformation(DataTransformerConfig(id_val="merge", options={}))
        .with_transformation(DataTransformerConfig(id_val="organize", options=arrangement))
    )


def _converted(panel: Any, field: str, kind: str) -> Any:
    options = {"conversions": [{"targetField": field, "destinationType": kind}]}
    return panel.with_transformation(
        DataTransformerConfig(id_val="convertFieldType", options=options)
    )


def _sorted(panel: Any, field: str, descending: bool = False) -> Any:
    order = {"sort": [{"field": field} | ({"desc": True} if descending else {})]}
    return panel.with_transformation(DataTransformerConfig(id_val="sortBy", options=order))
