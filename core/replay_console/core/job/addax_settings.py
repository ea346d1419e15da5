"""What an Addax job says that our own options cannot."""

from msgspec import Struct


class AddaxSettings(Struct, frozen=True, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    compress: str | None = None
