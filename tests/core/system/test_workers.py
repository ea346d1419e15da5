import os
from contextlib import closing
from functools import partial

import pytest

from replay_console.core.errors import ReplayError
from replay_console.core.system.workers import Workers


@pytest.mark.parametrize("count", [1, 2])
def test_results_and_errors_come_out_in_their_place(count):
    def items():
        yield from (partial(abs, -n) if n % 5 else n for n in range(20))
        raise KeyError

    with closing(Workers(count)) as workers:
        seen = []
        with pytest.raises(KeyError):
            seen.extend(workers.results(items()))
        with pytest.raises(ValueError):
            seen.extend(workers.results([partial(int, "20"), partial(int, "x"), partial(int, "21")]))
    assert seen == list(range(21))


def test_a_dead_worker_is_a_clear_error():
    with closing(Workers(2)) as workers, pytest.raises(ReplayError, match="worker process died"):
        list(workers.results([partial(os._exit, 1)]))
