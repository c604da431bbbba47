import base64
import socket
import ssl
import urllib.error
import urllib.request
from types import SimpleNamespace

import pytest
import trustme

from streameval.config.http import Http
from streameval.errors import ConfigError, StreamevalError
from streameval.serving.access import exposed_ids_warning
from streameval.serving.app import create_app
from streameval.serving.server import listening
from streameval.serving.status import ConfigStatus, Status
from tests.support.evaluating import config_of, report_of
from tests.support.service import fetch

RUNNING = [Status("fraud", {})]


def serving(statuses=RUNNING, reports=list, **settings):
    http = Http.model_validate({"listen": "127.0.0.1:0"} | settings)
    service = SimpleNamespace(
        reports=reports, lines=list, statuses=lambda: statuses, config_status=ConfigStatus()
    )
    return listening(create_app(service, http), http)


def status_of(url, login=None, context=None, host=None):
    headers = {"Authorization": b"Basic " + base64.b64encode(login.encode())} if login else {}
    request = urllib.request.Request(url, headers=headers | ({"Host": host} if host else {}))
    try:
        with urllib.request.urlopen(request, timeout=30, context=context) as response:
            return response.status
    except urllib.error.HTTPError as error:
        with error:
            return error.code


def test_a_password_guards_everything_but_the_probes():
    with serving(basic_auth={"username": "ops", "password": "pä:ss"}) as url:
        for path in ("/metrics", "/", "/api/v1/evaluations", "/-/ready/../../metrics"):
            assert status_of(url + path) == status_of(url + path, "ops:wrong") == 401
        assert status_of(f"{url}/metrics", "ops:pä:ss") == status_of(url, "ops:pä:ss") == 200
        assert status_of(f"{url}/-/healthy") == status_of(f"{url}/-/ready") == 200


def test_tls_serves_beside_an_idle_connection(tmp_path):
    authority, context = trustme.CA(), ssl.create_default_context()
    authority.configure_trust(context)
    certificate = authority.issue_cert("127.0.0.1")
    tls = {"cert_file": tmp_path / "cert.pem", "key_file": tmp_path / "key.pem"}
    certificate.cert_chain_pems[0].write_to_path(tls["cert_file"])
    certificate.private_key_pem.write_to_path(tls["key_file"])
    with serving(tls=tls) as url, socket.create_connection(("127.0.0.1", url.rpartition(":")[2])):
        assert status_of(f"{url}/metrics", context=context) == 200

    authority.private_key_pem.write_to_path(tls["key_file"])
    with pytest.raises(ConfigError, match=r"http\.tls"), serving(tls=tls):
        pass


def test_an_address_in_use_is_named():
    with serving() as url:
        address = url.removeprefix("http://")
        with pytest.raises(StreamevalError, match=f"cannot listen on {address}"):
            serving(listen=address).__enter__()


def test_readiness_is_of_all_evaluations_of_any_or_of_one():
    statuses = [Status("a b", {}), Status("down", {}, "no such topic")]
    with serving(statuses) as url:
        assert fetch(f"{url}/-/ready") == (503, "down: no such topic\n")
        assert fetch(f"{url}/-/ready?evaluation=down") == (503, "down: no such topic\n")
        assert fetch(f"{url}/-/ready?any") == fetch(f"{url}/-/ready?evaluation=a%20b")
        assert fetch(f"{url}/-/ready?any") == fetch(f"{url}/-/healthy") == (200, "ok\n")
        assert fetch(f"{url}/-/ready?evaluation=other")[0] == 404
        del statuses[0]
        assert fetch(f"{url}/-/ready?any") == (503, "down: no such topic\n")


def test_one_stuck_evaluation_need_not_restart_the_others():
    with serving([*RUNNING, Status("slow", {}, "no commit", stuck=True)]) as url:
        assert [fetch(f"{url}/-/healthy{query}")[0] for query in ("", "?any")] == [503, 200]


def test_ids_are_refused_to_another_site_s_name():
    reports = [report_of([{"id": 1, "score": 0.1}], [{"id": 1, "label": 1}], examples=5)]
    own = ["localhost:1", "LOCALHOST", "127.0.0.1:8", "[::1]:8", "ml.example", "ml.example:8443"]
    others = [
        "other.example",
        "localhost.other.example:1",
        "127.0.0.1.other.example",
        "x@localhost",
    ]
    with serving(reports=lambda: reports, external_url="https://ML.example:8443/eval") as url:
        examples = f"{url}/api/v1/examples"
        assert {status_of(examples, host=host) for host in own} == {200}
        assert {status_of(examples, host=host) for host in others} == {403}
        assert status_of(f"{url}/metrics", host="scraped.example") == 200
        reports[0] = report_of([{"id": 1, "score": 0.1}])
        assert status_of(f"{url}/api/v1/view", host="proxy.example") == 200, "there are no ids"


@pytest.mark.parametrize(
    ("http", "examples", "is_warned"),
    [
        ({"listen": ":19746"}, 5, True),
        ({"listen": "[::]:19746"}, 5, True),
        ({"listen": ":19746"}, 0, False),
        ({"listen": ":19746", "basic_auth": {"username": "a", "password": "b"}}, 5, False),
        ({"listen": "localhost:19746"}, 5, False),
        ({}, 5, False),
    ],
)
def test_ids_beyond_loopback_with_no_password_get_a_warning(http, examples, is_warned):
    config = config_of(examples=examples).model_copy(update={"http": Http.model_validate(http)})
    assert ("examples of fraud" in str(exposed_ids_warning(config))) == is_warned
