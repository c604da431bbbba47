"""Records with one strange field each. Their `case` is a segment, so a difference names itself."""

import json
import math
from datetime import UTC, datetime

from streameval.core.types import HOUR, SECOND

_SCORES = [" 0.65 ", "+.5", "5e-1", "1.", "", " ", "0.5f", "0x1p-1", "NaN", "1_0", True, None]
_SCORES += [-0.0, 1e-300, -5, 7.500000000000001, 1e300, 10**30, math.nan, math.inf]
_SCORES += ["91.5%", " 80\u00a0% ", "%", 7.5005, 7.6, -5.0005, -5.1]
_LABELS = ["TRUE", "\tNo\n", "\u00a0yes", "1.", "0.00", "01", 1e0, 2, 0.5, "", " ", None, "maybe"]
_LABELS += ["NA", " null", "\\N", "None", "none"]
_NAMES = [17.0, 17.5, -3.0, 1e3, 10**25, "017", "17.50", True, [1, "a"], {"b": 1, "a": None}]
_NAMES += ["a\0b", "x" * 300, "e\u0301", "pad ", "😀", math.nan, "__other__"]


def odd_records(now):
    seconds = (now - 3 * HOUR) // SECOND
    moment = datetime.fromtimestamp(seconds, UTC)
    times = [seconds, seconds * 1000, f" {seconds}.5 ", f"{seconds}e0", float(seconds)]
    times += [
        moment.strftime(layout)
        for layout in (
            *("%Ft%Tz", "%F %T UTC", "%FT%H:%M", "%FT%T,25+0000", "%FT%T-01", "%FT%H:%M:60Z"),
            *("%Y%m%dT%H%M%SZ", "%FT%T+00:00[Europe/London]", "%FT25:00:00Z", "%F+01:00"),
            "%Y-02-30T%TZ",
        )
    ]
    times += [
        seconds - 200 * 3600,
        -1,
        seconds + 86_400,
        "2200-01-01",
        "9999-01-01",
        10**25,
        "soon",
        "",
        None,
        True,
    ]

    plain = {"score": 0.9, "label": 1, "at": seconds, "name": "plain", "cut": 0, "weight": 1}
    for field, values in (("score", _SCORES), ("label", _LABELS), ("name", _NAMES), ("at", times)):
        for value in values:
            yield plain | {"case": f"{field} {value!a:.60}", field: value}
    yield b"\xef\xbb\xbf" + json.dumps(plain | {"case": "byte order mark"}).encode()
    yield from (None, b"", b" \n", b"not json", b'{"score": 0.9', b"[1, 2]", b"17", b"\0\0\0\0\1")
