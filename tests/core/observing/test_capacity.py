import msgspec
import pytest

from replay_console.core.observing.capacity import CapacityMeter
from replay_console.core.observing.consumer_info import ConsumerInfo


def measured(rate_at, capacity, most_unacknowledged, seconds_for_each=0.0):
    """Twenty seconds of a consumer that takes `capacity` messages a second."""
    meter, sent, handled = CapacityMeter(), 0.0, 0.0
    for tenth in range(200):
        sent += (rate := rate_at(tenth / 10)) / 10
        handled = max(min(handled + capacity / 10, sent - rate * seconds_for_each), 0)
        delivered = int(min(sent, handled + most_unacknowledged))
        info = {"name": "c", "config": {}, "delivered": {"consumer_seq": delivered}, "ack_floor": {}}
        info |= {"num_pending": int(sent) - delivered, "num_ack_pending": delivered - int(handled)}
        meter.add(tenth / 10, msgspec.convert(info, ConsumerInfo))
    return meter.rate


@pytest.mark.parametrize("most_unacknowledged", [1, 1000, 10**9])
def test_a_ramp_shows_the_rate_that_the_consumer_can_take(most_unacknowledged):
    assert measured(lambda second: 250 * second, 3000, most_unacknowledged) == pytest.approx(3000, rel=0.01)


def test_neither_a_burst_nor_slow_work_on_many_at_once_is_falling_behind():
    assert measured(lambda second: 9000 if 5 <= second < 5.2 else 100, 3000, 1) is None
    assert measured(lambda second: 2000, 3000, 10**9, seconds_for_each=0.5) is None
