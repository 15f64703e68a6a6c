"""Messages in a Schema Registry's framing: a zero byte, a four-byte schema id, then Avro or JSON.

This module needs the `avro` extra, which is loaded when a `Registry` is made.
"""

import time
from collections.abc import Mapping
from typing import Any

import msgspec

from connectors.decoding.documents import documents, rejected
from connectors.errors import InputError, missing_extra

_HEADER_BYTES = 5
_SCHEMA_NOT_FOUND = 40403
_UNKNOWN_FOR_SECONDS = 60
_DEFAULTS = {"timeout": 5, "max.retries": 1}


class RegistryUnavailable(InputError):
    """The registry could not be asked. No row is to blame: read the same messages again later."""


class Registry:
    """Turns a message into a document, for `MessageReader.with_registry`.

    `config` holds the properties of confluent-kafka's `SchemaRegistryClient`. A schema is fetched once, so
    an outage matters only when a new one appears; it then raises `RegistryUnavailable`.
    """

    def __init__(self, config: Mapping[str, Any]) -> None:
        try:
            from confluent_kafka.schema_registry import SchemaRegistryClient
            from confluent_kafka.schema_registry.avro import AvroDeserializer
        except ImportError as error:
            raise missing_extra("A Schema Registry", "avro") from error
        # Settings are text, and the client wants its counts and times as numbers.
        numbers = {
            name: int(value)
            for name, value in config.items()
            if name.startswith(("timeout", "max.", "retries.", "cache.")) and str(value).isdecimal()
        }
        try:
            self._client = SchemaRegistryClient({**_DEFAULTS, **config, **numbers})
        except (ValueError, TypeError, OSError) as error:
            raise InputError(f"The Schema Registry's settings are wrong: {error}") from error
        self._avro = AvroDeserializer(self._client)
        self._formats: dict[int, str] = {}
        self._unknown: set[int] = set()
        self._forget_unknown_at = 0.0

    def __call__(self, message: bytes) -> object:
        if len(message) <= _HEADER_BYTES:
            return rejected("bad_avro", message)
        match self._format(int.from_bytes(message[1:_HEADER_BYTES])):
            case "AVRO":
                return self._read_avro(message)
            case "JSON":
                return next(iter(documents(message[_HEADER_BYTES:])), None)
            case _:
                return rejected("unknown_schema", message)

    def _read_avro(self, message: bytes) -> object:
        try:
            # Timestamps, dates and decimals become the text that a JSON message would hold.
            return msgspec.to_builtins(self._avro(message))
        except Exception:  # fastavro raises whatever the faulty bytes happen to cause.
            return rejected("bad_avro", message)

    def _format(self, schema_id: int) -> str | None:
        """The schema's type, or None if the registry has no such id."""
        from confluent_kafka.schema_registry.error import SchemaRegistryError

        if schema_id in self._formats:
            return self._formats[schema_id]
        if time.monotonic() > self._forget_unknown_at:
            self._unknown.clear()
            self._forget_unknown_at = time.monotonic() + _UNKNOWN_FOR_SECONDS
        if schema_id in self._unknown:
            return None
        try:
            schema = self._client.get_schema(schema_id)
            self._fetch_references(schema)
        except SchemaRegistryError as error:
            if error.error_code != _SCHEMA_NOT_FOUND:
                raise _unavailable(schema_id, f"HTTP status {error.http_status_code}") from error
            self._unknown.add(schema_id)
            return None
        except Exception as error:  # Only its type is told, since its text may hold a URL with a password.
            raise _unavailable(schema_id, type(error).__name__) from error
        return self._formats.setdefault(schema_id, schema.schema_type or "AVRO")

    def _fetch_references(self, schema: Any) -> None:
        """Fill the client's cache now, so that no outage can be mistaken for a faulty message later."""
        for reference in schema.references or []:
            self._fetch_references(
                self._client.get_version(reference.subject, reference.version, True).schema
            )


def _unavailable(schema_id: int, cause: str) -> RegistryUnavailable:
    return RegistryUnavailable(
        f"The Schema Registry did not give schema {schema_id} ({cause}): check its URL and credentials."
    )
