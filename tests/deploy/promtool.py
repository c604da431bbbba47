"""Runs the shipped rules over made-up series with `promtool test rules`, one sample a minute."""

import json
import math
import subprocess
from pathlib import Path

from tests.support.programs import require

DEPLOY = Path(__file__).parents[2] / "deploy"
RULES = DEPLOY / "prometheus" / "alerts.yml"


def selector(name, labels):
    """Like a scrape, it drops empty labels."""
    return name + "{" + ",".join(f"{k}={json.dumps(v)}" for k, v in labels.items() if v) + "}"


def input_series(name, labels, values):
    """None is a scrape without the series."""
    spelled = [
        "stale" if value is None else "NaN" if math.isnan(value) else f"{value:.17g}"
        for value in values
    ]
    return {"series": selector(name, labels), "values": " ".join(spelled).replace("inf", "Inf")}


def expecting(expression, minute, samples):
    """`samples` are pairs of labels and a value."""
    expected = [{"labels": selector("", labels), "value": value} for labels, value in samples]
    return {"expr": expression, "eval_time": f"{minute}m", "exp_samples": expected}


def check_rules(folder, series, queries=(), alerts=()):
    test = {
        "interval": "1m",
        "input_series": series,
        "promql_expr_test": list(queries),
        "alert_rule_test": list(alerts),
    }
    suite = {"rule_files": [str(RULES)], "evaluation_interval": "1m", "tests": [test]}
    (folder / "suite.yml").write_text(json.dumps(suite))
    command = [require("promtool"), "test", "rules", str(folder / "suite.yml")]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, (done.stderr + done.stdout).rstrip()[:4000]
