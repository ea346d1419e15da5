"""What a run has done so far, and how it ended."""

from typing import Literal

from msgspec import Struct, field

State = Literal["idle", "starting", "playing", "paused", "draining", "done"]
Status = Literal["running", "finished", "stopped", "failed", "dry-run"]


class OutputCounts(Struct, kw_only=True):
    success: int = 0
    failed: int = 0
    filtered: int = 0
    unconfirmed: int = 0
    resent: int = 0
    out_of_order: int = 0  # stored after a message that follows it
    evicted: int = 0
    bytes: int = 0
    error: str | None = None  # why the output was lost


class Latency(Struct, frozen=True):
    """Seconds from when a message was due until its answer arrived."""

    p50: float
    p90: float
    p99: float
    max: float
    count: int  # of answers


class ConsumerLag(Struct, frozen=True, kw_only=True):
    pending: int = 0  # messages that are not delivered yet, or not acknowledged
    max_pending: int = 0
    redelivered: int = 0
    exhausted: int = 0  # reached the delivery limit unacknowledged
    terminated: int = 0
    fell_behind_at: int | None = None  # the messages a second that it handled while it could not keep up


class Summary(Struct, kw_only=True):
    """docs/delivery.md defines each count."""

    status: Status = "running"
    total: int = 0
    success: int = 0
    failed: int = 0
    filtered: int = 0
    unconfirmed: int = 0
    resent: int = 0
    out_of_order: int = 0
    evicted: int = 0
    unstamped: int = 0
    bytes: int = 0
    files: int = 0
    failed_files: int = 0
    gaps: int = 0
    seconds: float = 0.0
    max_lateness: float = 0.0  # seconds
    would_send: int = 0  # in a dry run
    faults: dict[str, int] = {}  # the deliberate ones, by kind
    seed: int | None = None
    captured: int = 0
    capture_gaps: int = 0
    unanswered: int = 0
    latency: Latency | None = None
    consumers: dict[str, ConsumerLag] = {}  # those of --wait-for, by STREAM/CONSUMER
    outputs: dict[str, OutputCounts] = {}
    error: str | None = None
    exit_code: int = 0


class DataFlow(Struct, frozen=True):
    """Rates of confirmed messages over the last second."""

    messages_per_second: float = 0.0
    bytes_per_second: float = 0.0
    error_rate: float = 0.0  # the share that failed, 0 to 1


class Snapshot(Struct, frozen=True, kw_only=True):
    """A run at one moment."""

    state: State = "idle"
    summary: Summary = field(default_factory=Summary)
    flow: DataFlow = DataFlow()
    connection: str = ""  # "connected" or "reconnecting", while outputs are open
    progress: float | None = None  # of this pass, 0 to 1; None for a follow or a pipe
    seconds_left: float | None = None  # of this pass
    pass_number: int = 1
    record: int = 0  # the number of the last record played, from 1
    time: int | None = None  # its time, in nanoseconds since 1970
    first_record: int | None = None  # the first one played since the start, a seek or a new pass
    paused_before: int | None = None  # the record at which a breakpoint has paused the run
    waiting: float = 0.0  # seconds until the next message is due
    lateness: float = 0.0  # seconds, of the latest messages
    rate: float | None = None  # the planned one, at an interval, a rate or a ramp
    speed: float | None = None  # at original timing
    bytes_read: int = 0  # on disk
    unreadable: int = 0  # those of the failed records that did not parse
    consumers: dict[str, ConsumerLag] = {}  # of the destination's streams, named by the job or not
    nobody_listens: bool = False  # only if the server says so
    latency: Latency | None = None  # of the last second
    waiting_for: str = ""  # what holds the run, or what it waits for after the last message


class Meta(Struct, frozen=True):
    name: str
    type: str
    description: str


class Health(Struct, frozen=True):
    healthy: bool  # running, with every required output connected
    error_count: int
    uptime: float  # seconds
