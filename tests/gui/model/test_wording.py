import pytest

from replay_console.gui.model import wording


@pytest.mark.parametrize(
    ("number", "text"),
    [
        (0, "0"),
        (0.00002, "0.00002"),
        (12.34, "12.3"),
        (999.4, "999"),
        (999.6, "1k"),
        (1500, "1.5k"),
        (999_900, "1M"),
    ],
)
def test_a_chart_s_figure_has_no_exponent(number, text):
    assert wording.compact(number) == text


def test_one_failure_in_millions_is_a_plain_percentage():
    assert wording.percent(100 / 2_000_000) == "0.00005%"
