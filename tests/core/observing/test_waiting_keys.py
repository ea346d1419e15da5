import tracemalloc
from collections import defaultdict
from contextlib import closing
from itertools import count

from hypothesis import given
from hypothesis import strategies as st

from replay_console.core.observing.waiting_keys import WaitingKeys

STEPS = st.lists(st.tuples(st.booleans(), st.lists(st.integers(0, 8), max_size=8)), max_size=30)


@given(STEPS, st.integers(0, 12))
def test_each_answer_takes_the_oldest_message_with_its_key(steps, most_in_memory):
    reference, times = defaultdict(list), count()
    with closing(WaitingKeys(most_in_memory)) as waiting:
        for is_sent, keys in steps:
            if is_sent:
                sent = list(zip(keys, times, strict=False))
                waiting.add(sent)
                for key, due in sent:
                    reference[key].append(due)
            else:
                assert waiting.take(keys) == [reference[key].pop(0) for key in keys if reference[key]]
            assert len(waiting) == sum(map(len, reference.values()))


def test_memory_does_not_grow_with_the_unanswered():
    with closing(WaitingKeys(most_in_memory=1000)) as waiting:
        waiting.add((-key, 0) for key in range(1, 2000))
        tracemalloc.start()
        for first in range(0, 50_000, 100):
            waiting.add((key, key) for key in range(first, first + 100))
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < 500_000 and waiting.take([17, 49_999]) == [17, 49_999]
