"""What `remove`, `rename` and `undo` ask for, checked against the archive."""

from collections.abc import Sequence

import pyarrow as pa

from connectors.decoding import columns
from connectors.errors import InputError
from corrwatch.archive import Archive, MarketArchive
from corrwatch.archive.changes import Change, Effect
from corrwatch.archive.facts import FIRST_DAY, LAST_DAY
from corrwatch.clock import to_date
from corrwatch.settings.errors import did_you_mean
from corrwatch.settings.watches import Market
from flows.changes.preview import Preview
from flows.markets import facts_of


def removal(market: Market, archive: MarketArchive, names: Sequence[str], first: int, last: int) -> Change:
    if not names and (first, last) == (FIRST_DAY, LAST_DAY):
        raise InputError("Say what to remove, with --symbol, --from or --to.")
    if first > last:
        raise InputError("--from is after --to.")
    if last < (frozen := archive.facts.frozen_before()):
        raise InputError(f"The days before {to_date(frozen)} are pruned, and can no longer change.")
    copied_to = facts_of(market.kind).copied_to(last, market.settings)
    return Change(
        market=market.name,
        action="remove",
        first=max(first, frozen),
        last=last,
        column=_column(market) if names else None,
        copied_to=copied_to if copied_to and copied_to[0] > last else None,
        names=tuple(_stored_name(market, archive, name) for name in names),
    )


def renaming(market: Market, archive: MarketArchive, old: str, new: str) -> Change:
    column, source, target = _column(market), _stored_name(market, archive, old), _spelled(market, new)
    if source == target:
        raise InputError(f"Both names stand for {source}.")
    are_inverse = facts_of(market.kind).are_inverse
    return Change(
        market=market.name,
        action="rename",
        first=archive.facts.frozen_before(),
        last=LAST_DAY,
        column=column,
        names=(source,),
        new_name=target,
        # Either name may be stored the other way round than it was given.
        inverts=are_inverse(source, target) or are_inverse(old, source) != are_inverse(new, target),
    )


def undoing(archive: Archive, number: int) -> Change:
    target = next((change for change in archive.changes() if change.id == number), None)
    if target is None:
        raise InputError(f"There is no change {number}. `corrwatch export changes` lists them.")
    return Change(market=target.market, action="undo", first=target.first, last=target.last, undoes=number)


def refuse_idle_edit(archive: MarketArchive, change: Change, preview: Preview) -> None:
    """An edit or a name that takes no stored fact is a slip, unless it ends a notice that it was left out."""
    given_up = {name for name, day in archive.memos.get("left_out", {}).items() if change.removes(name, day)}
    idle = [name for name in change.names if name not in preview.names | given_up]
    if idle or not (given_up or preview.effect != Effect()):
        known = archive.memos.get("roster", {})
        hint = "".join(did_you_mean(name, known) for name in idle if name not in known)
        what = " ".join(["matches", " or ".join(idle)]).rstrip()
        raise InputError(f"No stored fact of {change.market} {what}, so nothing was changed.{hint}")


def _column(market: Market) -> str:
    if (column := facts_of(market.kind).instrument) is None:
        raise InputError(
            f"The facts of {market.name} are not stored by instrument. Remove dates with --from and --to, "
            f"or set {market.name}.exclude or {market.name}.aliases and load them again with --replace."
        )
    return column


def _stored_name(market: Market, archive: MarketArchive, name: str) -> str:
    """An earlier version may have stored a name that is spelled otherwise now."""
    return name if name in archive.memos.get("roster", {}) else _spelled(market, name)


def _spelled(market: Market, name: str) -> str:
    if not columns.names(pa.array([name]))[0].is_valid:
        raise InputError(f"{name!r} cannot be the name of an instrument.")
    try:
        return market.settings.spelled(name.strip())
    except ValueError as error:
        raise InputError(f"{error}.") from None
