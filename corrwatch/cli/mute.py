"""`corrwatch mute`."""

from __future__ import annotations

import time
from datetime import timedelta
from typing import TYPE_CHECKING, Annotated

import typer

from connectors.errors import InputError
from corrwatch.alerts.catalogue import SERVICE
from corrwatch.cli import common
from corrwatch.clock import DAY, SECOND, iso

if TYPE_CHECKING:
    from corrwatch.notify.mutes import Mute
    from corrwatch.settings.service import Settings

_LONGEST_REASON = 200


def mute(
    context: typer.Context,
    target: Annotated[
        str | None,
        typer.Argument(metavar="[WATCH[/ALERT]]", help="What to mute. [default: list the mutes in force]"),
    ] = None,
    duration: Annotated[
        str | None, typer.Option("--for", metavar="TIME", help="Such as 90m, 2h or 3d; 0 ends the mute.")
    ] = None,
    why: Annotated[str, typer.Option(metavar="TEXT", help="A note for whoever sees the mute.")] = "",
) -> None:
    """Pause a watch's notifications. Escalations get through, and operational alerts unless one is named."""
    from corrwatch.archive.database import FILE_NAME
    from corrwatch.notify.mutes import Mute, mutes_in_force, set_mute

    settings, now = common.settings_of(context), time.time_ns()
    if target is None and duration is None:
        print("\n".join(map(_described, mutes_in_force(settings.data_dir, now))) or "Nothing is muted.")
        return
    if target is None or duration is None:
        raise InputError("Say what to mute and for how long, such as `corrwatch mute fx --for 2h`.")
    if len(why) > _LONGEST_REASON:
        raise InputError(f"--why takes up to {_LONGEST_REASON} characters.")
    new = Mute(*_target(settings, target), now, now + _length(duration), common.printable(why))
    old = set_mute(settings.data_dir, new)
    if new.until > now:
        print(_described(new))
        print("Escalations still get through. Grafana and Alertmanager have silences of their own.")
    else:
        print(f"{new.target} is no longer muted." if old else f"{new.target} was not muted.")
        for other in mutes_in_force(settings.data_dir, now):
            if other.watch == new.watch:
                print(_described(other))
    if not (settings.data_dir / FILE_NAME).exists():
        print(f"There is no archive in {settings.data_dir.absolute()}. Is that the service's data directory?")


def _described(mute: Mute) -> str:
    return f"{mute.target} is muted until {iso(mute.until)}" + (f": {mute.why}" if mute.why else ".")


def _target(settings: Settings, text: str) -> tuple[str, str | None]:
    name, _, alert = text.lower().partition("/")
    entries = settings.catalogue.values()
    if name == SERVICE:
        own = [
            one.name for one in entries if one.scope == "service" and one.name not in ("service_down", "test")
        ]
        if alert not in own:
            raise InputError(f"Name one of the service's alerts after a slash: {', '.join(own)}.")
        return name, alert
    watch = settings.watch(name)
    own = [
        one.name
        for one in entries
        if one.applies_to(watch.kind.name) or (one.scope == "market" and watch.is_default)
    ]
    if alert and alert not in own:
        if alert in settings.catalogue and settings.catalogue[alert].scope == "market":
            raise InputError(f"{alert} is about the whole market, so mute {watch.market.name}/{alert}.")
        raise InputError(f"{name} has no alert {alert}. It has {', '.join(own)}.")
    return name, alert or None


def _length(text: str) -> int:
    import durationpy

    from corrwatch.notify.mutes import LONGEST

    try:
        length = durationpy.from_str(text.lower().replace(" ", "")) // timedelta(seconds=1) * SECOND
    except ValueError:
        raise InputError(f"--for {text}: write it like 90m, 2h or 3d, or 0 to end the mute.") from None
    if not 0 <= length <= LONGEST:
        raise InputError(
            f"--for {text}: a mute lasts up to {LONGEST // DAY} days. For longer, set the severity to off."
        )
    return length
