"""The steps of docs/teams.md, from a team's new file to a page at its own receiver."""

import json
import re
import time

import pytest

from tests.deploy.alertmanager import running_alertmanager
from tests.deploy.promtool import RULES
from tests.support.programs import eventually, free_port
from tests.support.prometheus import running_prometheus
from tests.support.service import STREAMEVAL, Process, streameval
from tests.support.topics import Topics, await_confusion

DAY = 86400
TEAMS_FILE = """\
evaluations:
  cards:
    predictions: {{topic: {topics.predictions}}}
    labels: {{topic: {topics.labels}}}
    label_wait: 60d
    alerts: {{min_recall: 0.85}}
    tags: {{team: payments}}
"""


def test_a_team_joins_a_running_deployment_with_history_and_is_paged(broker, tmp_path):
    others, topics, address = Topics(broker), Topics(broker), f"127.0.0.1:{free_port()}"
    platform = others.config() | {"http": {"listen": address}, "state_dir": str(tmp_path / "state")}
    (config := tmp_path / "config").mkdir()
    (config / "platform.yaml").write_text(json.dumps(platform))
    rows = (f"{n},{0.9 if n % 2 else 0.1},{time.time() - (8 + n % 42) * DAY}" for n in range(400))
    (tmp_path / "scores.csv").write_text("\n".join(["id,score,sent", *rows]))

    with (
        Process([STREAMEVAL, "run", "--watch", "--config", config], address, tmp_path) as service,
        running_alertmanager(tmp_path) as (alertmanager, notifications),
        running_prometheus(
            [address],
            tmp_path,
            rule_files=[str(RULES)],
            alerting={"alertmanagers": [{"static_configs": [{"targets": [alertmanager.address]}]}]},
        ),
    ):
        service.await_ready()
        (config / "payments.yaml").write_text(TEAMS_FILE.format(topics=topics))
        service.await_ready("?evaluation=cards")
        options = ["--evaluation", "cards", "--time", "sent"]
        file = f"{topics.predictions}={tmp_path / 'scores.csv'}"
        imported = streameval("import", "--config", config, *options, file)
        assert imported.stdout == "cards: imported 400 predictions.\n", imported.stderr

        topics.label(range(400))
        await_confusion(service, (200, 0, 200, 0), evaluation="cards", window="1d")
        eventually(lambda: bool(notifications))
    (notification,) = notifications
    (alert,) = notification["alerts"]
    assert notification["receiver"] == "payments-page"
    assert alert["labels"]["alertname"] == "StreamevalRecallBelowFloor"
    # The incident starts with the first day of misses, so it leaves out a few catches.
    recall = re.match(r"Recall of cards is (\S+) ", alert["annotations"]["summary"])[1]
    assert float(recall) == pytest.approx(0.5, abs=0.03)
