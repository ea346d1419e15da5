import pytest

from replay_console.gui.model.history import MOST_POINTS, ChartHistory, Point


def test_a_long_run_keeps_few_points_its_average_and_its_error_peak():
    history = ChartHistory()
    for tick in range(100_000):
        history.add(Point(tick / 10, 200 * (tick % 2), 5, 40 if tick == 777 else 0))
    assert MOST_POINTS / 2 <= len(history.points) <= MOST_POINTS
    assert history.points[-1].seconds == 9999.9
    assert history.points[10].messages_per_second == pytest.approx(100)
    assert [point.error_percent for point in history.points if point.error_percent] == [40]
