import random
from contextlib import closing
from itertools import takewhile

from streameval.demo import stream
from streameval.demo.running import demo_config
from streameval.engine.evaluator import Evaluator
from streameval.engine.join import EventJoin
from streameval.serving.incidents import describe_incidents
from streameval.state.store import Store
from tests.support.evaluating import instant, records_of


def test_the_incident_of_the_demo_names_the_lab(tmp_path):
    now, config = stream.FAULT_START_S + 45, demo_config("127.0.0.1:0", None, str(tmp_path), "a")
    events = [*takewhile(lambda event: event.time < now, stream.events(random.Random(0)))]
    batch = [
        records_of(
            topic, [e.value | {"at": e.time, "run": "a"} for e in events if e.topic == topic]
        )
        for topic in (stream.PREDICTIONS, stream.LABELS)
    ]
    with closing(Store(tmp_path)) as store:
        evaluator = Evaluator(config, "tumour_screen", store, EventJoin)
        evaluator.join.count(evaluator.join.decode(batch))
        evaluator.advance(instant(now))
        evaluator.judge()
        report = evaluator.report()
    opened = describe_incidents(report, report.verdicts.open)
    (page,) = (each for each in opened if each["check"] == "min_recall" and not each["segment"])
    assert page["causes"][0]["where"]["lab"] == "north"
