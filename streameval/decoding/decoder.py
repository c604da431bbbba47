"""One stream's records in, its events out."""

from collections.abc import Callable
from dataclasses import replace

from streameval.decoding.columns import Decoded
from streameval.decoding.envelope import TextKeys, frame_of, spans
from streameval.decoding.explanation import Explainer, Explanation
from streameval.decoding.faults import Losses
from streameval.decoding.fields import FieldReader, concatenated
from streameval.decoding.formats import Format
from streameval.decoding.frame import Shape, shape_of
from streameval.decoding.json_values import JsonFormat, UnreadFormat
from streameval.decoding.plan import Plan, StreamSpec
from streameval.decoding.selection import Selector
from streameval.decoding.sharing import SharedParser, decoding_key
from streameval.decoding.text import name_text
from streameval.errors import ConfigError
from streameval.sources.memo import Memo
from streameval.sources.protocol import Records


class Decoder:
    """Reads one stream's records, for one thread.

    The constructor opens no connection, and may raise `ConfigError`.
    """

    def __init__(self, spec: StreamSpec) -> None:
        plan, mapping = Plan(spec), spec.stream
        self._roots = set(plan.roots)

        keys: Format = TextKeys()
        values: Callable[[Shape | None], Format] = JsonFormat
        if mapping.key_format != "text":
            keys = _registry_format(spec, "key", mapping.key_format)(None)
        if mapping.format != "json":
            values = _registry_format(spec, "value", mapping.format)
        if (mapping.key_format, mapping.format) != ("text", "json"):
            self._roots |= {"raw_headers", "topic", "timestamp"}

        lookups = plan.lookups("value")
        self._parser = SharedParser(mapping.format, values, shape_of(lookups))
        needed = self._parser if lookups else UnreadFormat()
        self._key, self._has_rows = decoding_key(spec), plan.rows is not None
        self._default_model = None if "model" in plan.fields else name_text(spec.default_model)
        self._selector = Selector(plan, keys, needed, spec.max_record_bytes)
        self._fields = FieldReader(plan, spec)
        self._explainer = Explainer(self._selector, FieldReader(plan, spec), values(None))
        self.needs_keys = "key" in self._roots
        self.needs_headers = not self._roots.isdisjoint(("headers", "raw_headers"))

    def decode(self, records: Records, memo: Memo | None = None) -> Decoded:
        """Each record, or each of its rows, is accepted, skipped or rejected, once.

        A schema not seen before blocks while the registry is asked for it. Raises only
        `UnavailableError`, after which the same records can be tried again.

        The decoders that are given one memo, which is for these records alone, share their work.
        """
        if memo is None:
            return self._decode(records)
        # Parsed rows would take too much memory to keep for the others.
        self._parser.memo = None if self._has_rows else memo
        try:
            decoded = memo.once(self._key, lambda: self._decode(records))
        finally:
            self._parser.memo = None
        return decoded if self._default_model is None else _renamed(decoded, self._default_model)

    def _decode(self, records: Records) -> Decoded:
        losses, parts = Losses(), []
        for span, size in list(spans(records)) or [(range(0), 0)]:
            events = self._selector.events(frame_of(records, span, self._roots), size, losses)
            parts.append(self._fields.read(events, losses))
        return replace(
            concatenated(parts),
            rejected=losses.rejected,
            rejections=sorted(losses.examples, key=lambda rejection: rejection.record),
            skipped=losses.skipped,
            remarks=losses.remarks,
            spellings=losses.spellings,
        )

    def explain(self, records: Records) -> list[Explanation]:
        """What the paths see: an entry for each event, and for each record that gave none.

        Slow, and meant for samples. Raises as `decode` does.
        """
        return [e for i in range(len(records)) for e in self._explainer.explain(records, i)]


def _renamed(decoded: Decoded, model: str) -> Decoded:
    if decoded.pair is None:
        return decoded
    pair = replace(decoded.pair, values=[(model, version) for _, version in decoded.pair.values])
    unanswered = decoded.unanswered and _renamed(decoded.unanswered, model)
    return replace(decoded, pair=pair, unanswered=unanswered)


def _registry_format(spec: StreamSpec, root: str, name: str) -> Callable[[Shape | None], Format]:
    key = f"{spec.key}.{'key_format' if root == 'key' else 'format'}"
    if spec.registry is None:
        raise ConfigError(f"{key}: {name} needs a registry; set `schema_registry.url`")
    try:
        from streameval.decoding.registry.client import Registry
        from streameval.decoding.registry.framing import RegistryFormat
    except ImportError as error:
        raise ConfigError(
            f"{key}: {name} needs the extra streameval[confluent]; install it ({error})"
        ) from None
    registry = Registry(spec.registry)
    return lambda shape: RegistryFormat(registry, name, root, shape)
