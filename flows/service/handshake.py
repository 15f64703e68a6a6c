"""Before a cluster forms, its processes compare their settings, and process 0 hands out the offsets.

Bytewax checks nothing when processes join: those that differ hang or misread each other. So they meet
first on process 0's port, and each sends one line of JSON.
"""

import socket
from collections.abc import Mapping
from contextlib import ExitStack
from importlib.metadata import version

import msgspec
from tenacity import Retrying, retry_if_exception_type, wait_fixed

from connectors.errors import InputError
from connectors.kafka.positions import Partition, Position
from corrwatch.settings.service import Settings, endpoint
from flows.engine import Cluster

Offsets = Mapping[str, Mapping[Partition, Position]]
"""By market."""
Cuts = dict[str, list[int]]
"""By market, the revisions of its edits."""

_LONGEST_LINE = 2**24
_GREETING_SECONDS = 5


class _Greeting(msgspec.Struct):
    process: int
    terms: dict[str, str]
    offsets: dict[str, list[tuple[Partition, Position]]] = {}
    cuts: Cuts = {}


def terms_of(settings: Settings, cluster: Cluster) -> dict[str, str]:
    """What all processes must have in common."""
    return {
        "version": version("corrwatch"),
        "number of processes": str(len(cluster.addresses)),
        "--workers": str(cluster.workers),
        "markets": " ".join(settings.markets),
        **{f"{name} settings": one.settings.intake_digest() for name, one in settings.markets.items()},
    }


def receive_peers(cluster: Cluster, terms: dict[str, str], offsets: Offsets, cuts: Cuts) -> None:
    """Answers only when all have come and the port is free, since Bytewax takes it next."""
    ours = _Greeting(
        0, terms, {market: list(partitions.items()) for market, partitions in offsets.items()}, cuts
    )
    peers: dict[int, socket.socket] = {}
    with ExitStack() as connections:
        with _listen(cluster.addresses[0]) as listener:
            while len(peers) < len(cluster.addresses) - 1:
                peer = connections.enter_context(listener.accept()[0])
                peer.settimeout(_GREETING_SECONDS)
                try:
                    theirs = _hear(peer)
                except OSError:
                    peer.close()  # A health check, say.
                    continue
                if theirs.terms != terms:
                    _say(peer, ours)
                    raise _difference(ours, theirs)
                peers[theirs.process] = peer
        for peer in peers.values():
            _say(peer, ours)


def report_to_first(cluster: Cluster, terms: dict[str, str]) -> tuple[Offsets, Cuts]:
    """Keeps calling process 0 until it answers."""
    ours = _Greeting(cluster.process, terms)

    def call() -> _Greeting:
        with socket.create_connection(endpoint(cluster.addresses[0]), _GREETING_SECONDS) as first:
            first.settimeout(None)  # It answers when the last peer has come.
            _say(first, ours)
            return _hear(first)

    theirs = Retrying(retry=retry_if_exception_type(OSError), wait=wait_fixed(0.5))(call)
    if theirs.terms != terms:
        raise _difference(ours, theirs)
    return {market: dict(partitions) for market, partitions in theirs.offsets.items()}, theirs.cuts


def _listen(address: str) -> socket.socket:
    family = socket.AF_INET6 if address.startswith("[") else socket.AF_INET
    try:
        return socket.create_server(endpoint(address), family=family)
    except OSError as error:
        raise InputError(f"Cannot listen on {address}, the first in --cluster: {error.strerror}.") from None


def _say(connection: socket.socket, greeting: _Greeting) -> None:
    connection.sendall(msgspec.json.encode(greeting) + b"\n")


def _hear(connection: socket.socket) -> _Greeting:
    with connection.makefile("rb") as stream:
        try:
            return msgspec.json.decode(stream.readline(_LONGEST_LINE), type=_Greeting)
        except msgspec.DecodeError as error:
            raise ConnectionError("not a corrwatch process") from error


def _difference(ours: _Greeting, theirs: _Greeting) -> InputError:
    term = next(term for term in ours.terms | theirs.terms if ours.terms.get(term) != theirs.terms.get(term))
    return InputError(
        f"Process {theirs.process} differs from this one in its {term}: {theirs.terms.get(term)} there, "
        f"{ours.terms.get(term)} here. Start all processes alike."
    )
