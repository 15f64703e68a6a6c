"""The table of the kinds of market. Nothing else lists them."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from corrwatch.markets.kind import Kind

if TYPE_CHECKING:
    from flows.kind import FactFormat, Method

KINDS = {
    kind.name: kind
    for kind in (
        Kind("fx", "FX"),
        Kind("equity", "Equities"),
        Kind("xrp", "XRP"),
    )
}


def facts_of(kind: Kind) -> "FactFormat":
    declared: FactFormat = import_module(f"flows.{kind.name}").FACTS
    return declared


def method_of(kind: Kind) -> "Method[Any]":
    declared: Method[Any] = import_module(f"flows.{kind.name}").METHOD
    return declared
