from contextlib import closing

from streameval.config.loading import load_config
from streameval.engine.evaluator import Evaluator
from streameval.engine.join import EventJoin
from streameval.serving.incidents import describe_incidents
from streameval.state.store import Store
from tests.causes.stream import FIELDS, PAIR, SECONDS, cases, failing, in_pair
from tests.cli.test_import import NOW, Deployment


def test_an_import_leaves_the_incidents_of_its_history_with_their_causes(tmp_path):
    predictions, labels = (
        [event | {"at": NOW - 30 * SECONDS + event["at"]} for event in own]
        for own in cases(18, 300, failing(in_pair, 14), delay=6)
    )
    deployment = Deployment(tmp_path)
    deployment.configure(predictions={"topic": "predictions", "time": "value.at"} | FIELDS)
    assert deployment.import_(predictions=predictions, labels=labels).status == 0
    with closing(Store(deployment.state)) as store:
        report = Evaluator(load_config(deployment.config), "fraud", store, EventJoin).report()
    incidents = describe_incidents(report, report.verdicts.incidents)
    (incident,) = (each for each in incidents if each["check"] == "max_recall_drop")
    assert [cause["where"] for cause in incident["causes"]] == [PAIR]
