"""Headers from templates, and captured ones that must not act a second time."""

import re
from collections.abc import Sequence

from replay_console.core.batch import Batch
from replay_console.core.errors import JobError
from replay_console.core.routing.template import Escaping, Template

# Clients trim a value. A percent sign is ambiguous only where it looks like an escape.
_ESCAPING = Escaping(unsafe=r"\A | \Z|%(?=[0-9A-F]{2})")
_NAME = re.compile(r"[!-9;-~]+")
_ORDER_HEADER = "nats-expected-last-msg-id"
_FOR_THE_SERVER = re.compile(rb"^Nats-", re.IGNORECASE | re.MULTILINE)


class HeaderTemplate:
    def __init__(self, text: str, field: str, *, jetstream: bool) -> None:
        """Raises JobError."""
        name, has_value, value = (side.strip() for side in text.partition("="))
        if not has_value or not _NAME.fullmatch(name):
            raise JobError(f"{text!r} is not NAME=TEMPLATE, with no space or colon in the name", field)
        if not value.isprintable():
            raise JobError(f"header {name} holds a line break or a control character", field)
        if jetstream and name.lower() == _ORDER_HEADER:
            raise JobError(f"{name} cannot be set: it would break the order of delivery", field)
        self._line = name.encode().replace(b"%", b"%%") + b": %b\r\n"
        self._template = Template(value, _ESCAPING, field)

    def render(self, batch: Batch) -> tuple[list[bytes], dict[int, str]]:
        values, errors = self._template.render(batch)
        return list(map(self._line.__mod__, values)), errors


def without_effect(headers: Sequence[bytes]) -> Sequence[bytes]:
    """`Nats-Msg-Id` becomes `Original-Msg-Id`, and so on for every header in the server's namespace.

    The old name must not remain as part of the new one, in case a server searches the block for it.
    """
    if b"nats-" not in b"".join(headers).lower():
        return headers
    return [_FOR_THE_SERVER.sub(b"Original-", lines) for lines in headers]
