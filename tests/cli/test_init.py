import time

import pytest

from streameval.config.document import parse_document
from tests.diagnosis.shapes import cases, odd_label, odd_prediction
from tests.support.programs import eventually
from tests.support.service import running_service, streameval

MADE = cases(2000)
LABELLED = MADE[:500]


@pytest.fixture(scope="module")
def topics(broker):
    """Only the oldest predictions have labels, as when those are slow."""
    predictions, labels = broker.create_topic(partitions=3), broker.create_topic(partitions=2)
    events = [odd_prediction(case) for case in MADE]
    for event in events:
        event["hdr"]["emitted"] = round(time.time(), 3)
    broker.produce(predictions, events, keys=[case.user for case in MADE])
    broker.produce(labels, map(odd_label, LABELLED))
    return ["--predictions", predictions, "--labels", labels, "--sample", "400"]


def test_its_configuration_gives_the_right_recall_unedited(tmp_path, broker, topics):
    result = streameval("init", "--bootstrap-servers", broker.bootstrap_servers, *topics)
    assert result.returncode == 0
    assert result.stderr == "These are guesses, so check them: threshold, label_wait.\n"
    assert "It finds a prediction for 400 of 400 sampled labels." in result.stdout

    caught = sum(case.is_positive and case.p > 0.5 for case in LABELLED)
    missed = sum(case.is_positive for case in LABELLED) - caught
    with running_service(parse_document(result.stdout.encode())[0], tmp_path) as service:

        def has_counted():
            tp, _, fn, _ = service.scrape().confusion(window="1d")
            assert (tp, fn) == (caught, missed)

        eventually(has_counted)


def test_a_file_gives_the_connection_and_needs_no_evaluation(tmp_path, broker, topics):
    (tmp_path / "kafka.yaml").write_text(
        f"kafka:\n  bootstrap_servers: ${{BROKERS:-{broker.bootstrap_servers}}}\n"
    )
    result = streameval("init", "--config", "kafka.yaml", *topics, cwd=tmp_path)
    (tmp_path / "made.yaml").write_text(result.stdout)
    assert "${BROKERS:-" in result.stdout
    checked = streameval("check", "--config", "made.yaml", "--sample", "2000", cwd=tmp_path)
    assert (checked.returncode, "warning" in checked.stdout) == (0, False)


def test_what_is_left_to_fill_in_exits_1(broker, topics):
    where = ["--bootstrap-servers", broker.bootstrap_servers, *topics[:2], "--sample", "50"]
    result = streameval("init", *where, "--labels", broker.create_topic())
    assert (result.returncode, result.stdout.count("<fill in>")) == (1, 2)
    assert "does not show labels.id, labels.label" in result.stderr


def test_it_needs_a_cluster():
    result = streameval("init", "--predictions", "p")
    assert (result.returncode, result.stdout) == (2, "")
    assert "--bootstrap-servers" in result.stderr
