"""The job. Each option is declared here once; the job file, the command and the window are views of it."""

from collections.abc import Iterable
from functools import cache
from typing import Annotated, Any, get_args, get_origin, get_type_hints

import msgspec
from msgspec import Struct, field

from replay_console.core.job.addax_settings import AddaxSettings
from replay_console.core.job.option import About, Effect, Group, Option
from replay_console.core.job.ports import OutputSpec as OutputSpec  # plug-ins import it from here
from replay_console.core.job.ports import Ports
from replay_console.core.job.secrets import split_login

DEFAULT_SUBJECT = "events.replay"
DEFAULT_SERVER = "nats://127.0.0.1:4222"
DEFAULT_INTERVAL = "10ms"
STREAM_PREFIX = "stream:"  # of a path that names a JetStream stream

Text = str | None
Count = int | None
Moment = str | int | float | None


# fmt: off
class Job(Struct, frozen=True, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    """Everything about a replay but its secrets."""

    path: str | list[str] = []
    ports: Ports = Ports()
    addax: AddaxSettings | None = None

    format: Annotated[Text, About("source", "FORMAT",
        "How to read the files. Default: by extension.", choices="readers")] = None
    select: Annotated[Text, About("source", "PATH",
        "Where the records are: JSONPath for JSON, an element's name or path for XML, or a sheet.")] = None
    encoding: Annotated[Text, About("source", "NAME",
        "The files' text encoding. Default: UTF-8.")] = None
    delimiter: Annotated[Text, About("source", "TEXT",
        "What separates a table's cells. Default: the one that fits.")] = None
    no_header: Annotated[bool, About("source", "",
        "The table has no header; rows are sent as arrays.")] = False
    header_line: Annotated[Count, About("source", "N",
        "The line that holds a table's header. Default: the one that fits.",
        least=1, excludes=("no_header",))] = None
    null: Annotated[Text, About("source", "TEXT",
        "The cell text that stands for null.")] = None
    types: Annotated[Text, About("source", "COLUMN=TYPE,...",
        "Type columns as long, double, bool, date or string.")] = None
    escape: Annotated[Text, About("source", "TEXT",
        "The character that a table writes before a quote in a cell, such as \\.")] = None
    no_quotes: Annotated[bool, About("source", "",
        "A quote in a table is ordinary text, even at the start of a cell.")] = False
    all_rows: Annotated[bool, About("source", "",
        "Send a table's comments, repeated headers and footer as rows too.")] = False
    record_start: Annotated[Text, About("source", "REGEX",
        "In text, lines that do not match join the record before them.")] = None
    parse: Annotated[Text, About("source", "FORMAT|REGEX",
        "Give text lines fields: clf, syslog, logfmt, cri, or a regular expression with named groups.",
        excludes=("codec",), replaces=("codec",))] = None
    codec: Annotated[Text, About("source", "CODEC",
        "Give binary payloads fields: msgpack, or protobuf:FILE:MESSAGE.", replaces=("parse",))] = None
    skip: Annotated[int, About("source", "N",
        "Leave out the first N records.", least=0, affects="messages")] = 0
    limit: Annotated[Count, About("source", "N",
        "Play at most N records.", least=0, affects="messages")] = None
    salvage: Annotated[bool, About("source", "",
        "Play compressed files without checking them first; a damaged one may give garbled records.",
        affects="messages")] = False
    follow: Annotated[bool, About("source", "",
        "Keep reading as files grow and appear, or as a stream grows.",
        affects="messages", excludes=("loop", "repeat", "sort"), needs_files=True)] = False
    from_end: Annotated[bool, About("source", "",
        "When following, begin at the current end.",
        affects="sending", needs=("follow",))] = False
    only: Annotated[list[str], About("source", "SUBJECT",
        "Of a stream or a capture, only these subjects; wildcards work. Repeatable.")] = []
    redrive: Annotated[bool, About("source", "",
        "The stream holds max-deliveries or terminated advisories: play the messages they point to.")] = False
    source_server: Annotated[Text, About("source", "URL",
        "The server that holds stream:NAME. Default: the job's own.", affects="sending")] = None
    source_context: Annotated[Text, About("source", "NAME",
        "The natscli context of the server that holds stream:NAME.", affects="sending")] = None
    checkpoint: Annotated[Text, About("source", "FILE",
        "Resume from this file, and keep it current.", affects="sending", needs_files=True,
        is_written=True)] = None
    shard: Annotated[Text, About("source", "K/N",
        "Play share K of N; the shares together hold each record once.", affects="messages")] = None
    max_record_size: Annotated[str | int, About("source", "SIZE",
        "A larger record fails alone.")] = "10MiB"

    interval: Annotated[Text, About("pace", "D",
        "Time between messages, such as 500us or 1m30s; 0 is flat out. Default: 10ms.",
        excludes=("rate",), replaces=("rate", "speed", "ramp"))] = None
    rate: Annotated[float | None, About("pace", "N",
        "Messages per second.", least=0, replaces=("interval", "speed"))] = None
    ramp: Annotated[Text, About("pace", "RATE:D,...",
        "From --rate, or 0, move evenly to each rate over its time, as in 1000:30s,1000:1m. It loops.",
        excludes=("interval", "speed"), replaces=("interval", "speed"))] = None
    duration: Annotated[Text, About("pace", "D",
        "End after this long, as finished.")] = None
    timestamp: Annotated[Text, About("pace", "FIELD",
        "Keep the records' own timing, and merge files by it.",
        affects="times", excludes=("timestamp_pattern",),
        replaces=("interval", "rate", "timestamp_pattern"))] = None
    timestamp_pattern: Annotated[Text, About("pace", "REGEX",
        "Keep the timing of text lines; group 1 is the stamp.",
        affects="times", replaces=("interval", "rate", "timestamp"))] = None
    speed: Annotated[float | None, About("pace", "X",
        "Play the original timing X times as fast. Default: 1.", least=1e-9,
        excludes=("interval", "rate"), replaces=("interval", "rate", "ramp"))] = None
    timestamp_format: Annotated[Text, About("pace", "FORMAT",
        "A strptime format, or s, ms, us, ns, excel, filetime or ticks.", affects="times")] = None
    timezone: Annotated[str, About("pace", "ZONE",
        "The zone of stamps that name none.", affects="times")] = "UTC"
    sort: Annotated[bool, About("pace", "",
        "Play in true time order, however the files are ordered inside.",
        affects="messages", needs_times=True)] = False
    from_: Annotated[Moment, About("pace", "TIME",
        "Play records from this time on.",
        affects="messages", needs_times=True)] = field(default=None, name="from")
    to: Annotated[Moment, About("pace", "TIME",
        "Play records before this time.", affects="messages", needs_times=True)] = None
    max_gap: Annotated[Text, About("pace", "D",
        "Wait at most this long between two records.", needs_times=True)] = None
    retime: Annotated[bool, About("pace", "",
        "Rewrite each stamp to the time of sending.")] = False
    loop: Annotated[bool, About("pace", "",
        "Play again until stopped.",
        excludes=("repeat",), replaces=("repeat",), needs_files=True)] = False
    repeat: Annotated[Count, About("pace", "N",
        "Play N passes in all.", least=1, replaces=("loop",), needs_files=True)] = None
    loop_pause: Annotated[Text, About("pace", "D",
        "The pause between passes. Default: 1s, or none with --rate or --ramp.")] = None
    pause_when: Annotated[Text, About("pace", "JQ",
        "Pause before each record that matches. Space goes on.")] = None

    mask: Annotated[list[str], About("shape", "FIELD,...",
        "Replace these fields by pseudonyms of the same shape. The key is REPLAY_MASK_KEY.",
        affects="records")] = []
    where: Annotated[Text, About("shape", "JQ",
        "Keep the records that match.")] = None
    map: Annotated[Text, About("shape", "JQ",
        "Rewrite each record.")] = None
    window: Annotated[str | int | None, About("shape", "N|D",
        "Send arrays of N records, or of D of record time.")] = None
    wrap: Annotated[Text, About("shape", "KEY",
        'Send {"KEY": record}.')] = None
    workers: Annotated[int, About("shape", "N",
        "Parse and shape in N processes, order kept.", least=1, affects="sending")] = 1

    fault: Annotated[list[str], About("faults", "KIND=SHARE[:AMOUNT]",
        "drop=1%, duplicate=5%, reorder=5%:20 (places), delay=1%:200ms or corrupt=1%. Repeatable.")] = []
    seed: Annotated[Count, About("faults", "N",
        "The same seed and archive give the same faults. Default: drawn, and printed.", least=0)] = None
    fault_log: Annotated[Text, About("faults", "FILE",
        "Write a JSON line for each fault.", affects="sending", needs=("fault",), is_written=True)] = None

    subject: Annotated[Text, About("destination", "TEMPLATE",
        f"Default: {DEFAULT_SUBJECT}. events.{{type}} fills in from each record.")] = None
    header: Annotated[list[str], About("destination", "NAME=TEMPLATE",
        "Add a header, or replace a captured one. Repeatable.")] = []
    drop_header: Annotated[list[str], About("destination", "NAME",
        "Leave out a captured header. Repeatable.")] = []
    remap: Annotated[list[str], About("destination", "FROM=TO",
        "Rename a capture's subjects, as in orders.>=staging.orders.>. Repeatable.",
        affects="messages", excludes=("subject",))] = []
    jetstream: Annotated[bool, About("destination", "",
        "Wait for a stream to acknowledge each message.")] = False
    create_stream: Annotated[Text, About("destination", "NAME",
        "Use JetStream, and create this stream if it is missing.")] = None
    order: Annotated[str, About("destination", "HOW",
        "How a stream's order is kept: chain is faster on a cluster but stores a header; any keeps none.",
        choices=("strict", "chain", "any"))] = "strict"
    out: Annotated[Text, About("destination", "FILE",
        "Write to a file, or - for standard output; NATS too only if a NATS option is given.")] = None
    out_format: Annotated[Text, About("destination", "FORMAT",
        "How to write the --out file. Default: by extension.", choices="serializers", needs=("out",))] = None
    overwrite: Annotated[bool, About("destination", "",
        "Replace output files that exist.")] = False

    server: Annotated[Text, About("connection", "URL",
        f"One or more servers, with commas. Default: NATS_URL, else {DEFAULT_SERVER}.",
        replaces=("local",))] = None
    local: Annotated[bool, About("connection", "",
        "Run a private nats-server for this replay.",
        excludes=("server", "context"), replaces=("server", "context"))] = False
    context: Annotated[Text, About("connection", "NAME",
        "Connect as this natscli context does.", replaces=("server", "local"))] = None
    user: Annotated[Text, About("connection", "NAME",
        "The user; the password comes from NATS_PASSWORD, and a token from NATS_TOKEN.")] = None
    creds: Annotated[Text, About("connection", "FILE", "A .creds file.")] = None
    nkey: Annotated[Text, About("connection", "FILE", "A file that holds an nkey seed.")] = None
    tls_ca: Annotated[Text, About("connection", "FILE", "The authority that signed the server.")] = None
    tls_cert: Annotated[Text, About("connection", "FILE", "Our client certificate.")] = None
    tls_key: Annotated[Text, About("connection", "FILE", "The key of our client certificate.")] = None
    tls_first: Annotated[bool, About("connection", "",
        "The server wants the TLS handshake before its greeting.")] = False
    retry_for: Annotated[str, About("connection", "D",
        "How long a lost server is waited for.")] = "60s"

    wait_for: Annotated[list[str], About("check", "STREAM/CONSUMER",
        "After the last message, wait until this consumer has acknowledged everything. Repeatable.")] = []
    max_lag: Annotated[Count, About("check", "N",
        "Hold the replay, so that the --wait-for consumers are at most N behind.", least=0,
        needs=("wait_for",))] = None
    capture: Annotated[list[str], About("check", "SUBJECT",
        "Subscribe before the first message, and capture what arrives. Repeatable.")] = []
    capture_to: Annotated[Text, About("check", "FILE",
        "Write the captured messages, or the replies, as a capture.",
        affects="messages", is_written=True)] = None  # a resumed run adds to the file, so it may not change
    until_idle: Annotated[str, About("check", "D",
        "Capturing ends after this much quiet, once the waits are over.")] = "1s"
    timeout: Annotated[str, About("check", "D",
        "Fail if the waits take longer than this after the last message.")] = "60s"
    key: Annotated[Text, About("check", "FIELD[=FIELD]",
        "Measure latency: pair a sent message with the captured one that has its value here.")] = None
    request: Annotated[bool, About("check", "",
        "Send each message as a request. One that gets no reply fails.")] = False
    reply_timeout: Annotated[str, About("check", "D",
        "How long a request waits for its reply.")] = "5s"
    require: Annotated[list[str], About("check", "JQ",
        "Exit 1 unless this is true of the summary, as in '.latency.p99 < 0.05'. Repeatable.")] = []

    summary: Annotated[Text, About("outcome", "FILE",
        "Write the outcome as JSON; - for standard output.", is_written=True)] = None
    junit: Annotated[Text, About("outcome", "FILE",
        "Write the outcome as JUnit XML.", is_written=True)] = None
    quiet: Annotated[bool, About("outcome", "",
        "Print only problems.")] = False
    dead_letters: Annotated[Text, About("outcome", "FILE",
        "Keep each failed record, as a JSON line.", is_written=True)] = None
    fail_fast: Annotated[bool, About("outcome", "",
        "Stop at the first failed record.")] = False
    max_errors: Annotated[Count, About("outcome", "N",
        "Stop once more than N records have failed.", least=0)] = None
    max_error_share: Annotated[float | None, About("outcome", "X",
        "Allow this share of the records to fail, 0 to 1, and exit 1 only above it.", least=0,
        most=1)] = None
    expect: Annotated[Count, About("outcome", "N",
        "Exit 1 unless exactly N were delivered.", least=0)] = None
    dry_run: Annotated[bool, About("outcome", "",
        "Show the destination, subjects, count and duration; send nothing.")] = False
    metrics_port: Annotated[Count, About("outcome", "PORT",
        "Serve Prometheus /metrics and /health on loopback.", least=0, most=65535)] = None
    # fmt: on

    @property
    def paths(self) -> list[str]:
        return [self.path] if isinstance(self.path, str) else self.path

    @property
    def reads_streams(self) -> bool:
        return any(str(path).startswith(STREAM_PREFIX) for path in self.paths)

    @property
    def own_files(self) -> list[str]:
        """What a run writes beside its outputs. These are never played."""
        names = (getattr(self, name) for name, option in options().items() if option.about.is_written)
        return [name for name in names if name and name != "-"]

    @property
    def has_timestamp(self) -> bool:
        return self.timestamp is not None or self.timestamp_pattern is not None

    @property
    def protobuf(self) -> tuple[str, str] | None:
        """The file and the message that `codec` names."""
        kind, _, rest = (self.codec or "").partition(":")
        file, _, message = rest.rpartition(":")
        return (file, message) if kind.lower() == "protobuf" and file and message else None

    def is_given(self, name: str) -> bool:
        return bool(getattr(self, name) != getattr(_BLANK, name))

    def given(self, names: Iterable[str]) -> dict[str, Any]:
        """Those of the fields that differ from their defaults."""
        return {name: getattr(self, name) for name in filter(self.is_given, names)}

    def without(self, names: Iterable[str]) -> "Job":
        """With these fields back at their defaults."""
        return msgspec.structs.replace(self, **{name: getattr(_BLANK, name) for name in names})

    def __repr__(self) -> str:
        given = msgspec.to_builtins(self, enc_hook=str)
        bare = {name: split_login(given[name])[0] for name in ("server", "source_server") if name in given}
        return f"Job({given | bare})"


_BLANK = Job()


@cache
def options() -> dict[str, Option]:
    hints = get_type_hints(Job, include_extras=True)
    found = {}
    for name, key in zip(Job.__struct_fields__, Job.__struct_encode_fields__, strict=True):
        if get_origin(hints[name]) is Annotated:
            hint, about = get_args(hints[name])
            kind = list if get_origin(hint) is list else (*get_args(hint), hint)[0]
            found[name] = Option(name, key, kind, getattr(_BLANK, name), about)
    return found


def options_in(*groups: Group) -> list[str]:
    return [name for name, option in options().items() if option.about.group in groups]


def connection_defaults() -> dict[str, Any]:
    return {name: getattr(_BLANK, name) for name in options_in("connection")}


def options_affecting(*effects: Effect) -> tuple[str, ...]:
    names = tuple(name for name, option in options().items() if option.about.effect in effects)
    return (*names, "addax") if "records" in effects else names


READING_OPTIONS = options_affecting("records")
STAMP_OPTIONS = options_affecting("times")
