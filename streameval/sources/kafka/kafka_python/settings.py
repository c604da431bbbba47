"""Our configuration in kafka-python's words."""

import ssl
from collections.abc import Callable
from contextlib import suppress
from difflib import get_close_matches
from typing import Any

from kafka import KafkaConsumer
from kafka.net.sasl.oauth import AbstractTokenProvider

from streameval.config.kafka import Kafka, KafkaTls, Sasl
from streameval.errors import ConfigError
from streameval.sources.kafka import security
from streameval.sources.kafka.client import CONNECT_TIMEOUT_S, REQUEST_TIMEOUT_S

_DEFAULTS = {
    "client_id": "streameval",
    "bootstrap_timeout_ms": CONNECT_TIMEOUT_S * 1000,
    "request_timeout_ms": REQUEST_TIMEOUT_S * 1000,
    "reconnect_backoff_ms": 200,
    "reconnect_backoff_max_ms": 2000,
    "metrics_enabled": False,
    # A broker answers as soon as it has a byte, so the wait delays no record. It must not be short:
    # before Kafka 3.8, a read from tiered storage is cancelled when the wait ends (KAFKA-15776).
    "fetch_min_bytes": 1,
    "fetch_max_wait_ms": 500,
    "fetch_max_bytes": 4 << 20,
    "auto_offset_reset": "none",
    "isolation_level": "read_committed",
    "enable_auto_commit": False,
}


def settings_of(kafka: Kafka) -> dict[str, Any]:
    """For all of its clients; each takes the keys that it knows. Raises `ConfigError`."""
    given = {name: _typed(name, v.get_secret_value()) for name, v in kafka.client_settings.items()}
    settings = _DEFAULTS | given
    settings["bootstrap_servers"] = list(kafka.bootstrap_servers)
    settings["security_protocol"] = security.security_protocol(kafka)
    if tls := security.tls_of(kafka):
        settings["ssl_context"] = _restricted(security.ssl_context(tls), given)
    return settings | (_login(kafka.sasl, kafka.tls) if kafka.sasl else {})


def _typed(name: str, text: str) -> object:
    """Values come as text, since any of them may be from `${VAR}`."""
    defaults = KafkaConsumer.DEFAULT_CONFIG
    if name not in defaults:
        close = get_close_matches(name, defaults, n=1)
        hint = f"; did you mean `{close[0]}`?" if close else ""
        raise ConfigError(f"kafka.client_settings: kafka-python has no setting {name}{hint}")
    default = defaults[name]
    with suppress(ValueError, KeyError):
        if isinstance(default, bool):
            return {"true": True, "false": False}[text.lower()]
        if isinstance(default, int | float) or name.endswith("_bytes"):
            return int(text)
        if name == "api_version":
            return tuple(map(int, text.split(".")))
        if isinstance(default, str | None):
            return text
    raise ConfigError(f"kafka.client_settings.{name}: not a value that kafka-python takes here")


def _restricted(context: ssl.SSLContext, given: dict[str, Any]) -> ssl.SSLContext:
    """kafka-python itself ignores `ssl_ciphers`, and fails on `ssl_crlfile`."""
    try:
        if "ssl_ciphers" in given:
            context.set_ciphers(given["ssl_ciphers"])
        if "ssl_crlfile" in given:
            context.load_verify_locations(given["ssl_crlfile"])
            context.verify_flags |= ssl.VERIFY_CRL_CHECK_LEAF
    except OSError as error:
        raise ConfigError(f"kafka.client_settings: ssl_ciphers or ssl_crlfile: {error}") from None
    return context


def _login(sasl: Sasl, tls: KafkaTls | None) -> dict[str, Any]:
    if tokens := security.token_source(sasl, tls):
        provider = _TokenProvider(tokens, sasl.extensions)
        return {"sasl_mechanism": "OAUTHBEARER", "sasl_oauth_token_provider": provider}
    assert sasl.password
    return {
        "sasl_mechanism": sasl.mechanism,
        "sasl_plain_username": sasl.username,
        "sasl_plain_password": sasl.password.get_secret_value(),
    }


class _TokenProvider(AbstractTokenProvider):  # type: ignore[misc]
    def __init__(self, tokens: Callable[[], security.Token], extensions: dict[str, str]) -> None:
        self._tokens = tokens
        self._extensions = extensions

    def token(self) -> str:
        return self._tokens()[0]

    def extensions(self) -> dict[str, str]:
        return self._extensions
