"""What an answer to a publish means. Any subscriber may reply, so only a stream's own forms count."""

from enum import Enum, auto
from typing import NamedTuple

import msgspec
from msgspec import Struct

from replay_console.core.nats.protocol import ServerMessage, status_of

_STORE_FAILED, _SEALED, _ID_IN_PROCESS, _QUEUE_FULL = 10077, 10109, 10158, 10167
_WRONG_LAST = (10070, 10071, 10164)  # id, sequence, and sequence again
_OUT_OF_RESOURCES = (10002, 10023)  # the account's, the server's
_NO_BATCHES = (10205, 10206, 10207, 10211)


class AckKind(Enum):
    STORED = auto()
    DUPLICATE = auto()
    ID_PENDING = auto()  # a cluster's leader has noted the id, but has not stored its message
    WRONG_LAST = auto()  # the message expects another last message than the stream has
    FULL = auto()
    CLOSED = auto()  # the stream takes no messages at all
    REFUSED = auto()  # this message will never be taken
    OVERFLOW = auto()  # the server's queue for the stream had no room
    RETRY = auto()
    NO_RESPONDER = auto()
    NO_BATCHES = auto()  # the stream will not start a batch
    BATCH_PROGRESS = auto()  # a report on a batch; the next comes `flow` messages later
    BATCH_BROKEN = auto()  # the batch takes no more messages, and its last answer follows


class Ack(NamedTuple):
    kind: AckKind
    stream: str = ""  # empty for the kinds that name none
    sequence: int = 0
    batched: int = 0  # how many messages of a batch are stored
    flow: int = 0
    reason: str = ""


class _Error(Struct):
    code: int
    err_code: int = 0
    description: str = ""


class _Answer(Struct):
    stream: str = ""
    seq: int = 0
    duplicate: bool = False
    count: int = 0
    type: str = ""
    msgs: int = 0
    error: _Error | None = None


_decode = msgspec.json.Decoder(_Answer).decode


def read_ack(message: ServerMessage, sent: bytes | None) -> Ack | None:
    """None if no stream gave this answer. `sent` is the payload that it answers, which an echo repeats."""
    if not message.payload and status_of(message.headers).startswith(b"503"):
        return Ack(AckKind.NO_RESPONDER, reason="no stream answers on the subject")
    try:
        answer = _Answer() if message.payload == sent else _decode(message.payload)
    except (ValueError, RecursionError):
        return None
    if not answer.stream:
        if answer.type == "ack" and answer.msgs > 0:
            return Ack(AckKind.BATCH_PROGRESS, batched=answer.seq, flow=answer.msgs)
        return Ack(AckKind.BATCH_BROKEN) if answer.type in ("gap", "err") and answer.seq else None
    if answer.error is not None:
        return Ack(_kind(answer.error), answer.stream, reason=answer.error.description)
    if answer.duplicate:  # servers of 2.10 answer for a pending id with sequence 0
        return Ack(AckKind.DUPLICATE if answer.seq else AckKind.ID_PENDING, answer.stream, answer.seq)
    return Ack(AckKind.STORED, answer.stream, answer.seq, answer.count) if answer.seq > 0 else None


def _kind(error: _Error) -> AckKind:
    code, text = error.err_code, error.description
    if code in _WRONG_LAST:
        return AckKind.WRONG_LAST
    if code in _NO_BATCHES:
        return AckKind.NO_BATCHES
    if code in _OUT_OF_RESOURCES:
        return AckKind.FULL
    if code == _STORE_FAILED and "maximum" in text:
        return AckKind.REFUSED if "per subject" in text else AckKind.FULL
    other = AckKind.RETRY if error.code in (429, 503) and "large" not in text else AckKind.REFUSED
    named = {_ID_IN_PROCESS: AckKind.ID_PENDING, _SEALED: AckKind.CLOSED, _QUEUE_FULL: AckKind.OVERFLOW}
    return named.get(code, other)
