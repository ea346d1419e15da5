import pytest

from replay_console.core.observing.requirements import Requirement
from replay_console.core.outcome import ConsumerLag, Latency, Summary

SUMMARY = Summary(latency=Latency(0.01, 0.02, 0.2, 0.3, 9), consumers={"A/b": ConsumerLag(max_pending=7)})


@pytest.mark.parametrize(
    "expression", [".latency.p50 < 0.05", ".error == null and .failed <= 0", ".consumers[].max_pending >= 7"]
)
def test_a_true_expression_is_met(expression):
    assert Requirement(expression).failure(SUMMARY) is None


@pytest.mark.parametrize(
    ("expression", "cause"),
    [
        (".latency.p99 < 0.05", ": .latency.p99 is 0.2"),
        ('.consumers["A/b"].max_pending < 5', ': .consumers["A/b"].max_pending is 7'),
        (".latency.p95 < 0.05", ": it compares a value that is null, .latency.p95 is null"),
        ("0.05 >= .latency.p95", ": it compares a value that is null, .latency.p95 is null"),
        (".latency | .p50, .p99 | . < 0.05", None),
        ("empty", ""),
    ],
)
def test_a_failure_shows_the_values_and_null_is_never_small_enough(expression, cause):
    failure = Requirement(expression).failure(SUMMARY)
    assert failure.startswith(f"--require '{expression}' is not met{cause or ''}")


def test_a_limit_on_latency_fails_when_nothing_was_measured():
    assert "null" in Requirement(".latency.p99 < 0.05").failure(Summary())
