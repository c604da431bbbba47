"""Decoders that share a memo parse once, and each gets what it would alone."""

import itertools
from dataclasses import fields

import numpy as np
import pytest

from streameval.config.loading import parse_config
from streameval.decoding.columns import Categorical, Decoded
from streameval.decoding.decoder import Decoder
from streameval.decoding.json_values import JsonFormat
from streameval.decoding.plan import StreamSpec
from streameval.sources.memo import Memo
from tests.decoding.support import expanded, records

TEAMS = {
    "plain": ({}, {}),
    "patient": ({}, {"label_wait": "30d"}),
    "narrow": ({}, {"score_range": [0, 0.5]}),
    "filtered": ({"where": "value.out.kind == 'b'", "model": "value.out.kind"}, {}),
    "nested": ({"score": "value.out.p", "segments": {"note": "value.note"}}, {}),
    "whole": ({"segments": {"size": "length(value.out)"}}, {}),
}
CLEAN = [
    {"id": n, "score": n / 9, "note": "x", "out": {"kind": "ab"[n % 2], "p": 1 - n / 9}}
    for n in range(9)
]
MESSY = [
    b'{"id": 20, "score": 0.1, "note": "\xff"}',
    b'{"id": 21, "score": 0.2, "out": "text"}',
    b'{"id": 22, "score": 0.3, "out": {"p": NaN}}',
    b"not JSON",
    b" ",
    None,
]


def decoder_of(name):
    paths, settings = TEAMS[name]
    streams = {"predictions": {"topic": "p", **paths}, "labels": {"topic": "l"}}
    config = parse_config({"evaluations": {name: streams | settings}})
    return Decoder(StreamSpec.of(config, name, "predictions"))


def plain(value):
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, Decoded):
        return columns(value)
    if isinstance(value, Categorical):
        return expanded(value)
    # As text, since NaN equals nothing.
    return repr(value.tolist()) if isinstance(value, np.ndarray) else value


def columns(decoded):
    return {field.name: plain(getattr(decoded, field.name)) for field in fields(decoded)}


@pytest.mark.parametrize("pair", list(itertools.permutations(TEAMS, 2)), ids="-".join)
def test_each_gets_what_it_would_alone(pair):
    decoders = {name: decoder_of(name) for name in pair}
    for values in (CLEAN, CLEAN + MESSY, CLEAN):
        batch, memo = records(*values), Memo()
        for name, decoder in decoders.items():
            assert columns(decoder.decode(batch, memo)) == columns(decoder_of(name).decode(batch))


def test_a_record_is_parsed_once_when_each_has_seen_what_the_others_read(monkeypatch):
    parsed, parse = [], JsonFormat.parse
    monkeypatch.setattr(JsonFormat, "parse", lambda *given: parsed.append(1) or parse(*given))
    decoders = list(map(decoder_of, TEAMS))
    for _ in range(2):
        parsed.clear()
        batch, memo = records(*CLEAN), Memo()
        results = [decoder.decode(batch, memo) for decoder in decoders]
    assert parsed == [1]
    assert results[0].ids is results[1].ids, "a longer `label_wait` is no reason to decode again"
