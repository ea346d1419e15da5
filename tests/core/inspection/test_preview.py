from replay_console.core import play
from replay_console.core.inspection.preview import preview
from replay_console.core.system.units import SECOND
from tests.support.archives import timed
from tests.support.clock import JumpingClock


def test_the_preview_is_what_is_then_sent(job, subscriber):
    planned = job(
        [*timed(0, 2), b"bad", *timed(6, 9)], timestamp="t", speed=2, subject="events.{n}", header=["N={@n}"]
    )
    shown = preview(planned, 3)
    play(planned, clock=JumpingClock())
    arrived = [(message.subject, message.headers, message.data) for message in subscriber.messages(4)]
    assert [(one.subject, one.headers, one.payload) for one in shown.messages] == arrived[:3]
    assert [one.due for one in shown.messages] == [0, SECOND, 3 * SECOND]
    assert [failure.line for failure in shown.failures] == [3]
