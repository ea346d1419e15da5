"""How the window spells numbers, times and outcomes."""

import math
import re
from datetime import datetime
from decimal import Decimal

from replay_console.core import Option, Snapshot, Summary, options, units
from replay_console.gui.model.notices import Tone

# In seconds.
TIME_STEPS = (
    0.002, 0.01, 0.02, 0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21600, 86400,
)  # fmt: skip
_TITLES = {
    "jetstream": "JetStream", "local": "Private local server", "header": "Headers", "out": "Output file",
    "out_format": "Output format", "creds": "Credentials", "nkey": "NKey", "tls_ca": "TLS CA",
    "tls_cert": "TLS certificate", "tls_key": "TLS key", "tls_first": "TLS handshake first",
    "timestamp_pattern": "Stamp pattern", "timestamp_format": "Stamp format",
    "max_record_size": "Largest record", "max_error_share": "Error share",
}  # fmt: skip


def title(option: Option) -> str:
    return _TITLES.get(option.name) or option.key.replace("_", " ").capitalize()


def titles(names: list[str]) -> str:
    """Fields of the job, as the form names them."""
    others = {"path": "Source", "ports": "Outputs"}
    return " or ".join(
        f"“{title(options()[name]) if name in options() else others.get(name, name)}”" for name in names
    )


def in_form_terms(text: str) -> str:
    """The core's messages name options as the command spells them."""

    def in_quotes(flag: re.Match[str]) -> str:
        return next(
            (f"“{title(option)}”" for option in options().values() if option.flag == flag[0]), flag[0]
        )

    return re.sub(r"(?<!\S)--[a-z-]+", in_quotes, text)


def rounded(number: float, digits: int = 3) -> str:
    """To so many significant digits, and never with an exponent."""
    return f"{Decimal(f'{number:.{digits}g}'):,f}"


def compact(number: float) -> str:
    for size, suffix in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if number >= 0.9995 * size:  # it rounds to that size
            return f"{rounded(max(number / size, 1))}{suffix}"
    return rounded(number)


def percent(number: float) -> str:
    return f"{rounded(number)}%"


def round_up(number: float) -> float:
    """The next figure that makes a tidy top for an axis."""
    decade = 10.0 ** math.floor(math.log10(number))
    return next(step * decade for step in (1, 1.5, 2, 3, 4, 5, 6, 8, 10) if step * decade >= number * 0.999)


def duration(seconds: float) -> str:
    return units.format_duration(seconds * units.SECOND)


def stopwatch(seconds: float) -> str:
    minutes, rest = divmod(round(seconds, 1), 60)
    tail = f"{rest:04.1f}".removesuffix(".0")
    return f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{tail}" if minutes >= 60 else f"{minutes:.0f}:{tail}"


def moment(nanoseconds: int, *, with_date: bool = True, with_milliseconds: bool = False) -> str:
    """In UTC."""
    date, clock = units.format_time(nanoseconds // units.SECOND * units.SECOND).removesuffix("Z").split("T")
    clock += f".{nanoseconds % units.SECOND // 1_000_000:03}" if with_milliseconds else ""
    return f"{date} {clock}" if with_date else clock


def clock(time: datetime) -> str:
    return time.time().isoformat("milliseconds")


def readable(data: bytes) -> str:
    return data.decode(errors="backslashreplace")


def outcome(summary: Summary) -> tuple[str, Tone]:
    if summary.status == "dry-run" and not summary.error:
        return (
            f"Dry run: {units.counted(summary.would_send, 'message')} would be sent. The log has more.",
            "info",
        )
    counts = [f"{summary.success:,} sent"]
    counts += [f"{count:,} {what}" for what in ("failed", "unconfirmed") if (count := getattr(summary, what))]
    counts += [f"{units.counted(summary.failed_files, 'file')} unreadable"] * bool(summary.failed_files)
    if summary.error:
        so_far = f" {', '.join(counts)}." if summary.total else ""
        return f"{sentence(summary.error)}{so_far}", "bad"
    verb = "Stopped after" if summary.status == "stopped" else "Finished in"
    tone: Tone = "warning" if len(counts) > 1 else "info" if summary.status == "stopped" else "good"
    return f"{verb} {duration(summary.seconds)}: {', '.join(counts)}.", tone


def sentence(text: str) -> str:
    """A first word that is a name or a path keeps its spelling."""
    text = in_form_terms(text)
    is_word = text.split(" ")[0].isalpha()
    return (text[:1].upper() + text[1:] if is_word else text).rstrip(".") + "."


def status(now: Snapshot) -> tuple[str, Tone]:
    if now.state == "done":
        if now.summary.error:
            return "Failed", "bad"
        return "Stopped" if now.summary.status == "stopped" else "Finished", outcome(now.summary)[1]
    if now.connection == "reconnecting":
        return "Reconnecting", "bad"
    if now.waiting_for and now.state != "paused":
        return "Waiting", "warning"
    words: dict[str, tuple[str, Tone]] = {
        "idle": ("Idle", ""),
        "starting": ("Starting", "info"),
        "playing": ("Playing", "good"),
        "paused": ("Paused", "warning"),
        "draining": ("Finishing", "info"),
    }
    return words[now.state]


def observed(now: Snapshot) -> list[str]:
    """What the run has seen of those that receive its messages, and the faults that it has made."""
    summary, latency = now.summary, now.summary.latency
    facts = [f"Waiting for {now.waiting_for}"] if now.waiting_for else []
    consumers = sorted((now.consumers or summary.consumers).items(), key=lambda one: -one[1].pending)
    for name, lag in consumers[:3]:
        if name not in now.waiting_for:
            facts.append(
                f"{name}: {lag.pending:,} behind"
                + f", {lag.redelivered:,} redelivered" * bool(lag.redelivered)
            )
    facts += [f"{count:,} {what}" for what in ("captured", "unanswered") if (count := getattr(summary, what))]
    if faults := ", ".join(f"{kind} {count:,}" for kind, count in summary.faults.items()):
        facts.append(f"faults: {faults} (seed {summary.seed})")
    if latency:
        facts.append(
            f"latency p50 {duration(latency.p50)}, p99 {duration(latency.p99)}, worst {duration(latency.max)}"
        )
    return facts


def position(record: int | None, time: int | None) -> str:
    if time is not None:
        return f"{moment(time, with_milliseconds=True)} UTC"
    return f"record {record:,}" if record else ""


def progress(now: Snapshot) -> str:
    facts = [f"before #{now.paused_before:,}"] if now.paused_before and now.state == "paused" else []
    facts += [f"pass {now.pass_number:,}"] * (now.pass_number > 1)
    if now.progress is not None and now.record:
        facts.append(f"{math.floor(now.progress * 100)}%")
    if now.state == "playing" and now.waiting >= 2:
        facts.append(f"next in {stopwatch(math.ceil(now.waiting))}")
    elif now.state == "playing" and now.seconds_left is not None:
        facts.append(f"{stopwatch(math.ceil(now.seconds_left))} left")
    return "  ·  ".join(facts)
