"""What a stream's answer to a publish means."""

from enum import Enum, auto
from typing import NamedTuple

import msgspec
from msgspec import Struct

from replay_console.core.nats.protocol import Message

_STORE_FAILED, _SEALED, _ID_IN_PROCESS = 10077, 10109, 10158
_WRONG_LAST = (10070, 10071, 10164)  # id, sequence, and sequence again
_OUT_OF_RESOURCES = (10002, 10023)  # the account's, the server's


class AckKind(Enum):
    STORED = auto()
    DUPLICATE = auto()
    PROGRESS = auto()  # a report on an unfinished batch
    WRONG_LAST = auto()  # the message expects another last message than the stream has
    ID_PENDING = auto()  # a cluster's leader has noted the id, but has not stored its message
    FULL = auto()
    CLOSED = auto()  # the stream takes no messages at all
    REFUSED = auto()  # this message will never be taken
    RETRY = auto()


class Ack(NamedTuple):
    kind: AckKind
    stream: str = ""
    sequence: int = 0
    batch_size: int = 0
    reason: str = ""


class _Error(Struct):
    code: int = 0
    err_code: int = 0
    description: str = ""


class _Answer(Struct):
    stream: str = ""
    seq: int = 0
    duplicate: bool = False
    count: int = 0
    type: str = ""
    error: _Error | None = None


_decode = msgspec.json.Decoder(_Answer).decode


def read_ack(message: Message) -> Ack:
    if not message.payload:
        return Ack(AckKind.RETRY, reason="no stream answers on the subject")
    try:
        answer = _decode(message.payload)
    except (msgspec.DecodeError, UnicodeDecodeError):
        answer = _Answer()
    if answer.error is not None:
        return Ack(_kind(answer.error), answer.stream, reason=answer.error.description)
    if answer.type == "gap":
        return Ack(AckKind.RETRY, reason="the server lost part of a batch")
    if not answer.stream:  # a batch's flow control, or a plain subscriber that replies
        return Ack(AckKind.PROGRESS)
    if answer.duplicate:  # servers of 2.10 answer for a staged id with sequence 0
        return Ack(AckKind.DUPLICATE if answer.seq else AckKind.ID_PENDING, answer.stream, answer.seq)
    return Ack(AckKind.STORED, answer.stream, answer.seq, answer.count)


def _kind(error: _Error) -> AckKind:
    if error.err_code in _WRONG_LAST:
        return AckKind.WRONG_LAST
    if error.err_code == _ID_IN_PROCESS:
        return AckKind.ID_PENDING
    if error.err_code == _SEALED:
        return AckKind.CLOSED
    if error.err_code in _OUT_OF_RESOURCES or (
        error.err_code == _STORE_FAILED and "maximum" in error.description
    ):
        return AckKind.FULL
    is_temporary = error.code in (429, 503) and "large" not in error.description
    return AckKind.RETRY if is_temporary else AckKind.REFUSED
