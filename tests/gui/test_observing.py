"""What the window shows of those that receive a run's messages."""

from tests.support.services import acknowledge, consume, create_consumer, serve
from tests.support.streams import create_stream


def chart_titles(operator):
    return [chart.series.title for chart in operator.workspace.charts.plots.shown]


def test_a_consumer_that_falls_behind_gets_a_chart_though_the_job_does_not_name_it(operator, server, archive):
    create_stream(server)
    create_consumer(server, "pricer")
    operator.fill(archive(30)[0], server=server.url, interval="0", jetstream=True, pause_when=".n == 25")
    operator.start("paused")
    operator.wait(lambda: operator.workspace.charts.observed.text() == "EVENTS/pricer: 25 behind")
    assert chart_titles(operator) == ["messages/s", "bytes/s", "errors", "behind"]
    assert operator.models.player.history.points[-1].messages_behind == 25


def test_the_window_says_what_a_run_is_waiting_for(operator, server, archive):
    create_stream(server)
    client = consume(server, lambda *_: None)
    operator.fill(archive(5)[0], server=server.url, interval="0", jetstream=True)
    operator.models.draft.set(wait_for=["EVENTS/worker"])
    operator.start("draining")
    operator.wait(lambda: operator.workspace.charts.observed.text() == "Waiting for EVENTS/worker, 5 behind")
    assert operator.controls.status.text() == "Waiting"
    for message in client.messages(5):
        acknowledge(client, message)
    operator.wait(lambda: operator.notice.startswith("Finished"))


def test_nobody_is_listening_is_said_plainly_and_the_monitor_does_not_count(operator, server, archive):
    operator.fill(archive(3)[0], server=server.url, interval="0", pause_when=".n == 2")
    operator.tabs.open("Monitor")
    operator.wait(lambda: operator.models.monitor.is_connected)
    operator.start("paused")
    connection = operator.workspace.charts.counters.connection
    operator.wait(lambda: connection.figure == "Nobody is listening")
    server.subscribe()
    operator.wait(lambda: connection.figure == "Connected")


def test_a_run_that_nobody_heard_does_not_end_in_green(operator, server, archive):
    operator.fill(archive(3)[0], server=server.url, interval="200ms")
    operator.play_through()
    assert operator.notice.endswith("3 sent. Nobody was listening.")
    assert operator.models.notices.current.tone == "warning"


def test_requests_get_a_latency_chart(operator, server, archive):
    serve(server, "events.>", lambda client, message: message.reply and client.publish(message.reply, b"{}"))
    operator.fill(archive(40)[0], server=server.url, interval="20ms", request=True)
    assert operator.play_through().latency.count == 40
    assert chart_titles(operator)[-1] == "latency p99"
    assert "latency p50" in operator.workspace.charts.observed.text()
