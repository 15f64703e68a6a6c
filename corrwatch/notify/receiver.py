"""One Apprise address. Nothing that Apprise says of it is passed on, since that can quote the address."""

import logging
import re
import warnings

from apprise import Apprise, AppriseAsset, NotifyFormat, NotifyType, OverflowMode
from apprise.conversion import text_to_markdown
from pydantic import SecretStr

from connectors.errors import InputError
from corrwatch.notify.messages import Notification
from corrwatch.settings.notify import Route

_TYPES = {
    "critical": NotifyType.FAILURE,
    "warning": NotifyType.WARNING,
    "info": NotifyType.INFO,
    "cleared": NotifyType.SUCCESS,
}


class Receiver:
    def __init__(self, name: str, url: SecretStr, route: Route) -> None:
        for library in ("apprise", "urllib3"):
            logging.getLogger(library).propagate = False
            logging.getLogger(library).handlers = [logging.NullHandler()]
        warnings.filterwarnings("ignore", module="urllib3")
        # With a time limit of its own, Apprise would send from one small pool, which dead receivers can fill.
        asset = AppriseAsset(async_mode=False, service_timeout=0, app_id="corrwatch", app_desc="corrwatch")
        plugin = Apprise.instantiate(url.get_secret_value(), asset)
        if plugin is None:
            raise InputError(
                f"{name} is not an address that Apprise can use. A webhook is written json://HOST/PATH, and "
                "mail mailtos://USER:PASSWORD@HOST?to=ADDRESS. `apprise --dry-run ADDRESS` says more."
            )
        if plugin.overflow_mode is OverflowMode.UPSTREAM:  # A long message would be refused at every try.
            plugin.overflow_mode = OverflowMode.SPLIT
        self.name, self.route, self.service = name, route, str(plugin.service_name)
        self._takes_text = plugin.resolve_format(NotifyFormat.TEXT) is NotifyFormat.TEXT
        self._apprise = Apprise(plugin, asset)

    def send(self, notification: Notification) -> None:
        """Raises `ConnectionError` unless the receiver took it."""
        if not (notification.is_markdown or self._takes_text):
            notification = _as_markdown(notification)
        with self._apprise.notify(
            notification.body,
            notification.title,
            _TYPES[notification.level],
            NotifyFormat.MARKDOWN if notification.is_markdown else NotifyFormat.TEXT,
        ) as result:
            if not result:
                status = re.search(r"error=(\d{3})\b", " ".join(entry.message for entry in result.logs()))
                raise ConnectionError(
                    f"it answers with status {status[1]}" if status else "it cannot be reached, or refuses"
                )


def _as_markdown(plain: Notification) -> Notification:
    """Apprise's own conversion would escape the links too."""
    lines = []
    for line in plain.body.splitlines():
        text = text_to_markdown(line)  # type: ignore[no-untyped-call]
        lines.append(f"[{text}]({line})" if line in plain.links else text)
    return plain._replace(body="  \n".join(lines), is_markdown=True)
