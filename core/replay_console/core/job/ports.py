"""Describes an output: a job's entry for it, and the traits of its type."""

from dataclasses import dataclass
from typing import Any

from msgspec import Struct

from replay_console.core.system.plugins import load_plugin, plugin_names

FUNCTION = "function"  # the type of the Python API's callable, which no job file can name


@dataclass(frozen=True)
class Traits:
    """What the rest of the program needs to know about a type of output."""

    is_nats: bool = False  # it takes the job's subject, headers and connection
    acknowledges: bool = False  # a stream answers for each message
    is_paced: bool = True  # False if nobody consumes it live, so that flat out is the default
    prints: bool = False  # it writes to standard output
    is_light: bool = False  # it does so little for each message that large batches delay no control
    calls_function: bool = False  # it hands each message to the function that a program gave


class OutputSpec(Struct, frozen=True, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    """One entry of `ports.outputs`."""

    name: str = "output"
    type: str = "nats"
    required: bool = True
    description: str | None = None
    where: str | None = None
    map: str | None = None
    subject: str | None = None
    header: list[str] = []
    create_stream: str | None = None
    path: str | None = None
    format: str | None = None
    options: dict[str, Any] = {}  # for outputs that plug-ins bring

    @property
    def traits(self) -> Traits:
        if self.type.lower() not in plugin_names("outputs"):
            return Traits(calls_function=self.type == FUNCTION)
        return getattr(load_plugin("outputs", self.type), "traits", Traits())

    @property
    def is_nats(self) -> bool:
        return self.traits.is_nats


class Ports(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    outputs: list[OutputSpec] = []
