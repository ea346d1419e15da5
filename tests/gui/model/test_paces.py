import pytest

from replay_console.core import JobError, Pace
from replay_console.gui.model import paces


@pytest.mark.parametrize("text", [*paces.SPEEDS, *paces.RATES, "10,000,000/s", "0.00002/s", "1,000,000×"])
def test_each_pace_reads_back_as_itself(text):
    assert paces.spell(paces.parse(text, Pace())) == text


def test_a_bare_number_keeps_the_unit():
    assert paces.parse("4", Pace(speed=1)) == Pace(speed=4)
    assert paces.parse("4", Pace(rate=1)) == Pace(rate=4)
    assert paces.parse(" 4 X", Pace(rate=1)) == Pace(speed=4)


@pytest.mark.parametrize("text", ["", "0", "-1", "fast", "1,5x", "0,500x", "9" * 400])
def test_anything_else_is_refused_and_never_taken_as_flat_out(text):
    with pytest.raises(JobError, match="is not a pace"):
        paces.parse(text, Pace())
