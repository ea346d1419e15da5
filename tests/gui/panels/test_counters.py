from PySide6.QtGui import QFont, QFontMetrics

from tests.support.services import acknowledge, consume
from tests.support.streams import create_stream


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


def test_no_counter_is_cut_off(operator):
    counters = operator.workspace.charts.counters
    operator.workspace.charts.show()
    bold = QFont(counters.font())
    bold.setBold(True)
    needed = max(map(QFontMetrics(bold).horizontalAdvance, ("Nobody is listening", "Failed 100,000,000")))
    labels = (counters.sent, counters.failed, counters.lateness, counters.connection)
    for width in range(800, 1300, 50):
        operator.window.resize(width, 720)
        operator.qtbot.wait(1)  # for the layout to settle
        operator.wait(lambda: min(label.width() for label in labels) >= needed)
