"""From format 1 of the state to format 2. Chunks and index files are read as they are."""

import json
from typing import Any

import msgspec
import xxhash

from streameval.config.evaluation import Evaluation
from streameval.core.bins import Grid
from streameval.core.production import Production
from streameval.state.manifest import FORMAT_1_SECTION, Manifest

_KINDS = {"outcomes": "scores/1"} | {
    part: f"{part}/1" for part in ("segments", "trend", "activity", "pending")
}
_RULES = ("label_wait", "positive", "negative", "missing_is_negative", "window_by_prediction")
_WINDOW = ("length", "step", "eager", "origin")


def migrate(manifest: Manifest, settings: Evaluation) -> None:
    """Deals a format 1 checkpoint out to the sections. The next commit saves them, atomically."""
    if (old := manifest.sections.pop(FORMAT_1_SECTION, None)) is None:
        return
    rows = [(number, json.loads(text), start) for number, text, start in old["series"]]
    score_range = _score_range([definition for _, definition, _ in rows], old, settings)
    series = [_series(*row, score_range, old["extra_edges"]) for row in rows]
    counters = ("streams", "corrected_labels", "duplicate_labels_balance")
    manifest.sections = {
        "position": {key: old[key] for key in ("bookmark", "lost_records", "wall")},
        "watermark": {"time": old["now"]} | {k: old[k] for k in ("started", "first_events")},
        "names": {
            "models": _dictionary(old["pairs"]),
            "segments": {
                name: {"number": segment["number"], "values": _dictionary(segment["values"])}
                for name, segment in old["segments"].items()
            },
            "last_segment": old["last_segment"],
        },
        "history": {
            "series": series,
            "last_number": max((number for number, _, _ in rows), default=0),
            "recountable_from": old["recountable_from"],
            "counts_topic": rows[0][1].get("counts_topic") if rows else None,
        },
        "join": {key: old[key] for key in (*counters, "retention", "partition_clocks")}
        | {"final_before": [(one["rules"], old["final_before"]) for one in series[:1]]},
    }


def _dictionary(roster: dict[str, Any]) -> dict[str, Any]:
    return {"terms": roster["members"], "last_code": roster["last_code"]}


def _score_range(
    definitions: list[dict[str, Any]], old: dict[str, Any], settings: Evaluation
) -> tuple[float, float] | None:
    """The range that the counts were made with. Format 1 has only a hash of their bins' edges."""
    hashes = {definition["bins"][1] for definition in definitions if "bins" in definition}
    for score_range in (settings.score_range, (0.0, 1.0)):
        edges = Grid.covering(score_range, old["extra_edges"], inclusive=False).bins.edges
        if xxhash.xxh3_64_hexdigest(edges.astype("<f8").tobytes()) in hashes:
            return score_range
    return None


def _series(
    number: int,
    definition: dict[str, Any],
    complete_from: int,
    score_range: tuple[float, float] | None,
    extra_edges: list[float],
) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    if "bins" in definition and score_range:
        fields["grid"] = Grid.covering(score_range, extra_edges, definition["bins"][0] == ">=")
    elif "threshold" in definition:
        positive_when, default, own = definition["threshold"]
        fields["production"] = Production(positive_when == ">=", default, (*sorted(own.items()),))
    return {
        "number": number,
        # With `score_range` edited during the upgrade, the bins are unknown and so is the kind.
        "kind": _KINDS[definition["part"]] if score_range else "unknown",
        "fields": msgspec.to_builtins(fields),
        "rules": dict(zip(_RULES, definition["rules"], strict=True))
        | {"score_range": score_range or (0.0, 1.0)},
        "window": dict(zip(_WINDOW, definition["window"], strict=True)),
        "complete_from": complete_from,
    }
