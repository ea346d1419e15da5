"""What the tabs' inspectors share: a record's versions, and the menu of a field."""

from collections.abc import Callable
from dataclasses import replace

from replay_console.core import Detail, field_name, where_for_value
from replay_console.gui.model import wording
from replay_console.gui.model.json_tree import Node
from replay_console.gui.model.models import Models
from replay_console.gui.widgets.field_tree import FieldAction
from replay_console.gui.widgets.inspector import Shown

MOST_COMPARED_BYTES = 2000  # of a value that a search or a filter would hold


def versions_of(detail: Detail, error: str = "") -> dict[str, Shown]:
    """The record in the archive and, if shaping changes it, the first message that each output gets."""
    row, messages = detail.row, detail.messages
    error = error or row.error or next(iter(detail.errors), "")
    place = f"{row.file}:{row.line}" + (
        f"\n{wording.position(row.n, row.time)}" if row.time is not None else ""
    )
    before = Shown(
        payload=detail.payload,
        fields=detail.fields,
        subject=detail.subject,
        headers=detail.headers,
        place=place,
        error=error,
    )
    is_unchanged = (
        len(messages) == 1
        and messages[0].payload == detail.payload
        and detail.subject in (None, messages[0].subject)
    )
    if is_unchanged:
        return {"": replace(before, subject=messages[0].subject, headers=messages[0].headers)}
    if not messages:
        return {"": replace(before, place=place + "\nThe job leaves it out." * (not error))}
    versions = {"In the archive": before}
    outputs = list(dict.fromkeys(message.output for message in messages))
    for output in outputs:
        first, *more = (message for message in messages if message.output == output)
        versions[f"To {output}" if len(outputs) > 1 else "As sent"] = Shown(
            payload=first.payload,
            fields=detail.fields if first.payload == detail.payload else None,
            compared_with=detail.fields,
            subject=first.subject,
            headers=first.headers,
            place=place + f"\nThe first of {len(more) + 1:,} messages." * bool(more),
        )
    return versions


def field_actions(models: Models, show_records: Callable[[], object]) -> list[FieldAction]:
    """They act on the archive, so each ends by showing its records."""
    pages, search = models.browser.pages, models.search

    def on_archive(action: FieldAction) -> FieldAction:
        return action._replace(
            act=lambda node: (action.act(node), show_records()),
            applies=lambda node: bool(pages.job.paths) and action.applies(node),
        )

    def where(node: Node) -> str:
        return where_for_value(node.path, bytes(node.text))

    def is_short(node: Node) -> bool:
        return len(node.text) <= MOST_COMPARED_BYTES

    actions = [
        FieldAction(
            "Add as a column", "C", lambda node: pages.set_fields([*pages.fields, field_name(node.path)])
        ),
        FieldAction("Find this value", "F", lambda node: search.find("jq", where(node)), is_short),
        FieldAction(
            "Narrow the search to this value",
            "N",
            lambda node: search.narrow(where(node)),
            lambda node: is_short(node) and bool(search.text),
        ),
        FieldAction("Filter by this value", "W", lambda node: search.add_filter(where(node)), is_short),
        FieldAction(
            "Plot on the timeline",
            "P",
            lambda node: models.plot.plot(field_name(node.path)),
            lambda node: node.is_numeric and not models.index.is_live,
        ),
    ]
    return list(map(on_archive, actions))
