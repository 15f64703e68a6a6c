"""Making a Kafka client, and telling a broker that is away from one that refuses us."""

from collections import deque
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from confluent_kafka import KafkaError, KafkaException

from connectors.errors import InputError

Client = TypeVar("Client")

ANSWER_SECONDS = 4.0
_REFUSALS = (
    KafkaError._AUTHENTICATION,
    KafkaError.SASL_AUTHENTICATION_FAILED,
    KafkaError.TOPIC_AUTHORIZATION_FAILED,
    KafkaError.CLUSTER_AUTHORIZATION_FAILED,
)
_QUIET = {"log_level": 0, "reconnect.backoff.max.ms": 2000}


class Unanswered(ConnectionError):
    """No broker answered. Its text gives the client's own words, and `sentence` those for an alert."""

    def __init__(self, brokers: str, cause: KafkaError) -> None:
        super().__init__(f"Kafka at {brokers} ({cause.str()})")
        self.sentence = f"Kafka at {brokers} does not answer."
        if cause.code() == KafkaError._SSL:
            self.sentence = f"TLS with Kafka at {brokers} fails: check the certificates in kafka.properties."


class Complaints:
    """What a client reports to its `error_cb`. A request only ever times out; the cause arrives here."""

    def __init__(self, config: Mapping[str, str]) -> None:
        self._brokers = config.get("bootstrap.servers", "")
        self._errors: deque[KafkaError] = deque(maxlen=100)
        # A built-in: in a callback written in Python, the client turns Ctrl-C into a SystemError.
        self.note = self._errors.append

    def forget(self) -> None:
        self._errors.clear()

    def explain(self, failure: KafkaException) -> Unanswered | InputError:
        """An `InputError` if waiting would not help. Poll the client first."""
        causes = [failure.args[0], *(e for e in self._errors if e.code() != KafkaError._ALL_BROKERS_DOWN)]
        self.forget()
        if refusal := next(filter(_is_refusal, causes), None):
            return InputError(f"Kafka at {self._brokers} refused this client: {refusal.str()}")
        return Unanswered(self._brokers, causes[-1])


def _is_refusal(error: KafkaError) -> bool:
    # A broker that goes down or freezes in mid-handshake is also reported as a failure to authenticate.
    # The text then names one of the client's own errors, and those all begin with "Local:".
    return error.code() in _REFUSALS and "Local:" not in error.str()


def connect(
    kind: Callable[[dict[str, Any]], Client],
    config: Mapping[str, object],
    complaints: Complaints | None = None,
) -> Client:
    try:
        return kind({**_QUIET, "error_cb": (complaints or Complaints({})).note, **config})
    except KafkaException as error:
        raise InputError(f"kafka.properties: {error.args[0].str()}") from None
