"""TLS, SASL and ACLs on a real broker, through both clients."""

import logging
from contextlib import ExitStack

import pytest

from streameval.config.kafka import Kafka
from streameval.errors import UnavailableError
from streameval.sources.kafka import OffsetPublisher, open_producer, sample_records
from streameval.sources.protocol import Partition
from tests.sources.following import CLIENTS, follow, follow_on_both
from tests.sources.kafka.secured import PASSWORD, TokenEndpoint, bearer_token, secured_broker
from tests.support.programs import eventually

WRONG = "wrong-Secret-7f3a"


@pytest.fixture(scope="module")
def cluster(local_broker, tmp_path_factory):
    with secured_broker(local_broker, tmp_path_factory.mktemp("secured")) as secured:
        yield secured


@pytest.fixture(scope="module")
def topic(cluster):
    name = cluster.broker.create_topic()
    cluster.broker.produce(name, [b"for readers"])
    cluster.allow("READ", name)
    return name


def login(mechanism, password=PASSWORD):
    return {"mechanism": mechanism, "username": "reader", "password": password}


def assert_both_read(address, topic, **settings):
    with follow_on_both(address, [topic], **settings) as both:
        assert [following.catch_up() for following in both] == [[b"for readers"]] * 2


def test_tls(cluster, topic):
    assert_both_read(cluster.address("TLS"), topic, tls=cluster.trust)


def test_mutual_tls_with_an_encrypted_key(cluster, topic):
    assert_both_read(cluster.address("MUTUAL"), topic, tls=cluster.trust | cluster.identity)


def test_the_host_check_can_be_turned_off(cluster, topic):
    tls = cluster.trust | {"verify_hostname": False}
    assert_both_read(cluster.address("MISNAMED"), topic, tls=tls)


@pytest.mark.parametrize("mechanism", ["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"])
def test_passwords_over_tls(cluster, topic, mechanism):
    assert_both_read(cluster.address("LOGIN"), topic, tls=cluster.trust, sasl=login(mechanism))


def test_a_password_without_tls(cluster, topic):
    assert_both_read(cluster.address("CLEAR"), topic, sasl=login("PLAIN"))


def test_a_token_from_a_file(cluster, topic, tmp_path):
    (tmp_path / "token").write_text(bearer_token(3600) + "\n")
    sasl = {"mechanism": "OAUTHBEARER", "token_file": tmp_path / "token"}
    assert_both_read(cluster.address("LOGIN"), topic, tls=cluster.trust, sasl=sasl)


@pytest.mark.parametrize("client", CLIENTS)
def test_one_token_from_a_private_endpoint_serves_every_connection(cluster, topic, client):
    with TokenEndpoint(3600, cluster.authority.issue_cert("127.0.0.1")) as endpoint:
        login = {"tls": cluster.trust, "sasl": endpoint.sasl()}
        with follow(cluster.address("LOGIN"), client, [topic], **login) as following:
            assert following.catch_up()
    assert endpoint.granted == 1


def test_tokens_from_an_endpoint_are_renewed(cluster):
    topic = cluster.broker.create_topic()
    cluster.allow("READ", topic)
    with ExitStack() as stack:
        watched = []
        for client in CLIENTS:
            endpoint = stack.enter_context(TokenEndpoint(lifetime_s=4))
            sasl = endpoint.sasl() | {"extensions": {"logicalCluster": "one"}}
            following = follow(
                cluster.address("LOGIN"), client, [topic], tls=cluster.trust, sasl=sasl
            )
            watched.append((endpoint, stack.enter_context(following)))
        for _, following in watched:
            following.catch_up()
        granted = [endpoint.granted for endpoint, _ in watched]
        for (endpoint, _), before in zip(watched, granted, strict=True):
            eventually(lambda e=endpoint, n=before: e.granted >= n + 4)
        cluster.broker.produce(topic, [b"on a later token"])
        assert [following.catch_up() for _, following in watched] == [[b"on a later token"]] * 2


def test_msk_iam_logs_in_with_the_signers_token(cluster, topic, stub_signer):
    stub_signer.token = bearer_token(3600)
    sasl = {"mechanism": "AWS_MSK_IAM", "region": "eu-west-1"}
    assert_both_read(cluster.address("LOGIN"), topic, tls=cluster.trust, sasl=sasl)
    assert set(stub_signer.regions) == {"eu-west-1"}


def test_refusals_name_their_cause_and_no_secret(cluster, topic, caplog, capfd):
    caplog.set_level(logging.DEBUG)
    trust = {"tls": cluster.trust}
    with ExitStack() as stack:
        endpoint = stack.enter_context(TokenEndpoint(lifetime_s=60))
        refusals = [
            ("LOGIN", trust | {"sasl": login("PLAIN", WRONG)}, "authentication failed"),
            ("LOGIN", trust | {"sasl": login("SCRAM-SHA-512", WRONG)}, "invalid credentials"),
            ("LOGIN", trust | {"sasl": endpoint.sasl() | {"client_secret": WRONG}}, "401"),
            ("TLS", {"tls": {"ca_file": cluster.other_authority}}, "certificate verify failed"),
            ("MISNAMED", trust, "certificate verify failed"),
            ("MUTUAL", trust, "certificate"),
            ("TLS", {}, "kafka.tls"),
            ("LOGIN", trust, "kafka.sasl"),
        ]
        # All at once, since each takes a whole connection timeout.
        watched = [
            (
                stack.enter_context(follow(cluster.address(listener), client, [topic], **given)),
                cause,
            )
            for listener, given, cause in refusals
            for client in CLIENTS
        ]
        problems = [following.await_problem(cause) for following, cause in watched]
    assert not any(following.column() or following.last.progress for following, _ in watched)
    assert WRONG not in "".join([*problems, caplog.text, *capfd.readouterr()])


def test_a_topic_that_we_may_not_read_is_named_until_we_may(cluster):
    hidden, described = cluster.broker.create_topic(), cluster.broker.create_topic()
    cluster.allow("DESCRIBE", described)
    settings = {"sasl": login("PLAIN")}
    with ExitStack() as stack:
        watched = []
        for name in (hidden, described):
            cluster.broker.produce(name, [b"secret"])
            both = stack.enter_context(follow_on_both(cluster.address("CLEAR"), [name], **settings))
            watched += [(name, following) for following in both]
        for name, following in watched:
            following.await_problem("not authorized", name)
        cluster.allow("READ", hidden)
        cluster.allow("READ", described)
        assert [following.catch_up() for _, following in watched] == [[b"secret"]] * 4


@pytest.mark.parametrize("client", CLIENTS)
def test_without_the_group_only_publishing_fails(cluster, topic, client, caplog):
    caplog.set_level(logging.DEBUG)
    kafka = Kafka(bootstrap_servers=cluster.address("CLEAR"), client=client, sasl=login("PLAIN"))
    assert [*sample_records(kafka, topic, 5)[0].values] == [b"for readers"]
    publisher = OffsetPublisher(kafka, interval_s=0.05)
    publisher.publish("fraud", {Partition(topic, 0): 1})
    eventually(lambda: "cannot publish offsets for group streameval" in caplog.text)
    publisher.close()
    assert caplog.text.count("cannot publish") == 1
    assert "authoriz" in caplog.text.lower()
    assert PASSWORD not in caplog.text


def test_a_refused_write_is_raised(cluster, topic):
    producer = open_producer(Kafka(bootstrap_servers=cluster.address("CLEAR"), sasl=login("PLAIN")))
    with pytest.raises(UnavailableError, match="Authorization"):
        producer.send(topic, b"not allowed", 1)
        producer.flush()
    producer.close()
