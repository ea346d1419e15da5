from itertools import product

from hypothesis import given
from hypothesis import strategies as st

from replay_console.core.nats.subjects import intersection, matcher

SUBJECTS = [".".join(tokens) for length in range(1, 6) for tokens in product("abc", repeat=length)]
PATTERNS = st.builds(
    lambda start, last: ".".join([*start, last]),
    st.lists(st.sampled_from("ab*"), max_size=3),
    st.sampled_from("ab*>"),
)


def taken_by(pattern):
    return set(filter(matcher(pattern).fullmatch, SUBJECTS)) if pattern else set()


@given(PATTERNS, PATTERNS)
def test_an_intersection_takes_exactly_the_subjects_that_both_patterns_take(one, other):
    assert taken_by(intersection(one, other)) == taken_by(one) & taken_by(other)
