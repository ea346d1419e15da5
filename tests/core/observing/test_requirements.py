import pytest

from replay_console.core import Job, JobError
from replay_console.core.observing.options import check_observing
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
        ('.latency.p99 < "50ms"', ": it compares the types number and string, .latency.p99 is 0.2"),
        (".consumers[] > 0", ": it compares the types object and number"),
        ("empty", ""),
    ],
)
def test_a_failure_shows_the_values_and_null_is_never_small_enough(expression, cause):
    failure = Requirement(expression).failure(SUMMARY)
    assert failure.startswith(f"--require '{expression}' is not met{cause or ''}")


def test_a_limit_on_latency_fails_when_nothing_was_measured():
    assert "null" in Requirement(".latency.p99 < 0.05").failure(Summary())


@pytest.mark.parametrize(
    "expression",
    [".captured = 5", '.status ="failed"', ".failed == 0 and .total=5", ".consumers[] | .pending = 1"],
)
def test_an_assignment_is_refused_since_it_would_always_hold(expression):
    with pytest.raises(JobError, match="write == to compare"):
        Requirement(expression)


@pytest.mark.parametrize(
    "expression", ['.error != "a = \\" = b"', ".total = 1 | .total == 1", "true # a = b"]
)
def test_other_equals_signs_are_allowed(expression):
    assert Requirement(expression).failure(SUMMARY) is None


def test_a_requirement_on_unanswered_needs_something_that_counts_it():
    options = {"capture": ["out"], "require": [".captured >= 0 and .unanswered == 0"]}
    with pytest.raises(JobError, match="only with --key or --request"):
        check_observing(Job(**options))
    check_observing(Job(key="id", **options))
    check_observing(Job(request=True, **options))
