"""Sending alerts to a chat, a mailbox or a webhook, through Apprise. The address is a secret, and is never shown."""

import re

from apprise import Apprise, NotificationManager, NotifyFormat, NotifyType

from baserate.flows.steps.alerting import Alert, Channel
from baserate.priors.errors import InputError
from baserate.sources.fetching.addresses import VARIABLE, from_environment

_TYPES = {"failed": NotifyType.FAILURE, "recovered": NotifyType.SUCCESS}
# Chat services turn these into mentions and disguised links, even in plain text. A zero-width space breaks them up.
_LIVE_MARKUP = re.compile(r"(?<=<)(?=[!@#]|\w+:)|(?<=\])(?=\()|(?:(?<=^@)|(?<=\W@))(?=\w)")


def notifier(address: str) -> Channel:
    """The channel for one of Apprise's URLs. Any other web address is sent JSON."""
    url = VARIABLE.sub(lambda found: from_environment(found[1], "--notify"), address)
    services = Apprise()
    if not services.add(_as_json_hook(url) if _is_plain_web_address(url) else url):
        raise InputError(
            "The address of --notify is not one that Apprise knows. Give a webhook's URL, or one such as "
            "slack://TOKEN/#channel or mailto://user:password@example.org."
        )

    def send(alert: Alert) -> bool:
        text, kind = _LIVE_MARKUP.sub("\u200b", alert.text), _TYPES.get(alert.kind, NotifyType.WARNING)
        return bool(services.notify(text, alert.headline, kind, NotifyFormat.TEXT))

    return send


def _is_plain_web_address(url: str) -> bool:
    """Apprise knows some services, such as Slack and Discord, by their own webhook addresses."""
    return url.startswith(("http://", "https://")) and not any(
        plugin.parse_native_url(url) for plugin in NotificationManager().plugins()
    )


def _as_json_hook(url: str) -> str:
    """Apprise takes a query as its own settings, and passes on only the names that start with a hyphen."""
    return re.sub(r"(?<=[?&])(?=\w)", "-", url.replace("http", "json", 1))
