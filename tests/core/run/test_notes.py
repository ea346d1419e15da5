from replay_console.core import play
from replay_console.core.events import Note
from tests.support.archives import numbers, timed
from tests.support.clock import JumpingClock


def test_a_file_that_runs_newest_first_points_to_sort(job, subscriber):
    events = []
    play(job(timed(3, 2, 1), timestamp="t"), on_event=events.append)
    said = " ".join(str(event) for event in events if isinstance(event, Note))
    assert "--sort" in said and "flat out" in said and "original" not in said
    summary = play(job(timed(3, 2, 1), timestamp="t", sort=True), clock=JumpingClock())
    assert (numbers(subscriber.payloads(6))[3:], summary.out_of_order, summary.seconds) == ([2, 1, 0], 0, 2)


def test_a_slice_that_holds_nothing_says_where_the_archive_starts(job):
    events = []
    play(job(timed(0, 1), timestamp="t", from_="2030-01-01"), on_event=events.append)
    assert "2023-11-14T22:13:20Z" in str(events[-1])
