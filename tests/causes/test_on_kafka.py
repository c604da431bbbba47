import time

from tests.causes.stream import FIELDS, SECONDS, cases, failing, in_pair
from tests.deploy.promtool import RULES
from tests.deploy.test_paging import alerting
from tests.support.programs import eventually
from tests.support.service import Service
from tests.support.topics import Topics


def test_with_labels_a_day_late_and_across_a_kill_the_notification_has_the_pair(broker, tmp_path):
    topics, start = Topics(broker), time.time() - 45 * SECONDS
    predictions, labels = (
        [event | {"at": start + event["at"]} for event in own]
        for own in cases(20, 300, failing(in_pair, 14), delay=24)
    )
    timed = {"time": "value.at"}
    config = topics.config(
        predictions=FIELDS | timed, labels=timed, label_wait="2d", max_lateness="2d"
    )
    broker.produce(topics.predictions, predictions)

    def has_predictions():
        assert service.scrape().value("events_total", stream="predictions") == len(predictions)

    def names_the_pair():
        assert service.scrape().value("check_cause_info", cause=cause, severity="warning") == 1

    def notified():
        alerts = (alert for each in notifications for alert in each["alerts"])
        return [each for each in alerts if each["labels"].get("check") == "max_recall_drop"]

    service, cause = Service(config, tmp_path / "service"), "os = android and app = 5.2"
    with alerting(tmp_path, [service], RULES.read_text()) as (_, notifications):
        service.await_ready()
        eventually(has_predictions)
        service.kill()
        broker.produce(topics.labels, labels)
        service.start()
        service.await_ready()
        eventually(lambda: bool(notified()))
        assert notified()[0]["annotations"]["summary"].endswith(f"Look first at {cause}")
        service.kill()
        service.start()
        service.await_ready()
        eventually(names_the_pair)
