import csv
import json

from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QImage

from tests.support.services import create_consumer, serve
from tests.support.streams import create_stream


def chart_titles(operator):
    return [chart.series.title for chart in operator.workspace.charts.plots.shown]


def test_one_message_is_not_charted_as_a_higher_rate(operator, server, archive):
    operator.fill(archive(1)[0], server=server.url)
    operator.play_through()
    assert max(point.messages_per_second for point in operator.models.player.history.points) <= 1


def test_a_ramp_is_charted_as_planned_until_another_pace_is_typed(operator, server, archive):
    subscriber, player = server.subscribe(), operator.models.player
    operator.fill(archive(10)[0], server=server.url)
    operator.click(operator.form.pace.choices.buttons["Ramp"])
    operator.fill(ramp="6000:10m")
    operator.start()
    operator.wait(lambda: len(subscriber.arrived) > 10 and len(player.history.points) > 5)
    planned = [point.planned_per_second for point in player.history.points if point.planned_per_second]
    assert planned == sorted(planned) and planned[0] < planned[-1]
    assert operator.controls.pace.text() == "ramp"
    assert json.loads(subscriber.arrived[10].data)["n"] == 0

    operator.models.playback.change_pace("7/s")
    operator.wait(lambda: operator.controls.pace.text() == "7/s")
    assert operator.models.draft.job.ramp is None


def test_a_consumer_that_falls_behind_gets_a_chart_though_the_job_does_not_name_it(operator, server, archive):
    create_stream(server)
    create_consumer(server, "pricer")
    operator.fill(archive(30)[0], server=server.url, interval="0", jetstream=True, pause_when=".n == 25")
    operator.start("paused")
    operator.wait(lambda: operator.workspace.charts.observed.text() == "EVENTS/pricer: 25 behind")
    assert chart_titles(operator) == ["messages/s", "bytes/s", "errors", "behind"]
    assert operator.models.player.history.points[-1].messages_behind == 25


def test_requests_get_a_latency_chart(operator, server, archive):
    serve(server, "events.>", lambda client, message: message.reply and client.publish(message.reply, b"{}"))
    operator.fill(archive(40)[0], server=server.url, interval="20ms", request=True)
    assert operator.play_through().latency.count == 40
    assert chart_titles(operator)[-1] == "latency p99"
    assert "latency p50" in operator.workspace.charts.observed.text()


def test_the_charts_read_out_zoom_and_export(operator, server, archive, tmp_path):
    operator.fill(archive(150)[0], server=server.url)
    operator.play_through()
    charts = operator.workspace.charts
    operator.qtbot.mouseMove(charts.plots.viewport(), QPoint(150, 30))
    operator.wait(charts.plots.charts[2].cursor.isVisible)
    assert "messages/s" in charts.plots.charts[0].title.toPlainText()

    whole = charts.plots.charts[2].plot.viewRect().width()
    operator.qtbot.keyClick(charts.plots, Qt.Key.Key_Plus)
    assert charts.plots.charts[2].plot.viewRect().width() < whole
    operator.click(charts.fit)
    assert abs(charts.plots.charts[2].plot.viewRect().width() - whole) < 0.01

    for action, name in zip(charts.export.menu().actions(), ("charts.png", "charts.csv"), strict=True):
        action.trigger()
        operator.choose(tmp_path / name)
    assert QImage(str(tmp_path / "charts.png")).width() == charts.plots.width()
    points = list(csv.DictReader((tmp_path / "charts.csv").read_text().splitlines()))
    assert any(float(point["messages_per_second"]) for point in points)


def test_a_read_out_stays_inside_a_narrow_chart(operator):
    operator.workspace.charts.show()
    operator.window.resize(800, 720)
    chart = operator.workspace.charts.plots.charts[0]
    chart.title.setText("messages/s  359 of 400 at 1:02:03")
    operator.wait(lambda: operator.window.width() == 800)
    operator.wait(lambda: chart.title.boundingRect().width() <= chart.plot.getViewBox().width() < 150)
