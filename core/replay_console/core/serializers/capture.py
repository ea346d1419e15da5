"""A capture: each record with its subject, headers and time, so that it can be played as it was."""

import time
from collections.abc import Mapping

from replay_console.core.batch import Batch
from replay_console.core.cursor import NO_TIME
from replay_console.core.job.model import DEFAULT_SUBJECT
from replay_console.core.nats.capture_format import LATEST_TIME, encode_header, encode_messages
from replay_console.core.nats.protocol import Messages
from replay_console.core.serializers.base import Serializer


class CaptureSerializer(Serializer):
    head = encode_header(None, None)

    def screen(self, batch: Batch) -> Mapping[int, str]:
        times = batch.times or [0]
        if min(times) >= 0 and max(times) <= LATEST_TIME:
            return {}
        unfit = (index for index, at in enumerate(times) if at != NO_TIME and not 0 <= at <= LATEST_TIME)
        return dict.fromkeys(unfit, "a capture holds only times from 1970 to 2262")

    def encode(self, batch: Batch) -> bytes:
        """A record with no time gets that of the next one, or else the time of writing."""
        count, times = len(batch), batch.times or [NO_TIME] * len(batch)
        if NO_TIME in times:
            known = next((at for at in times if at != NO_TIME), time.time_ns())
            times = [known if at == NO_TIME else at for at in times]
        subjects = [subject or DEFAULT_SUBJECT.encode() for subject in batch.subjects or [None] * count]
        headers = [lines and b"NATS/1.0\r\n%b\r\n" % lines for lines in batch.headers or [b""] * count]
        return encode_messages(Messages(subjects, [], headers, list(batch.payloads)), times)
