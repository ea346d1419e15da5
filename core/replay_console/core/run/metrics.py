"""Serves a run's counters to Prometheus, and its health, on loopback."""

import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from wsgiref.simple_server import WSGIRequestHandler, make_server
from wsgiref.types import StartResponse, WSGIEnvironment

from prometheus_client import CollectorRegistry, Metric, make_wsgi_app
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from prometheus_client.exposition import ThreadingWSGIServer
from prometheus_client.registry import Collector

from replay_console.core.errors import JobError
from replay_console.core.events import Note
from replay_console.core.outcome import Health, Snapshot
from replay_console.core.system.json_values import dump_json


class _Counters(Collector):
    def __init__(self, snapshot: Callable[[], Snapshot]) -> None:
        self._snapshot = snapshot

    def collect(self) -> Iterator[Metric]:
        now = self._snapshot()
        counts = now.summary
        for name, about, value in (
            ("file_input_lines_read", "Records read and settled", counts.total + counts.filtered),
            ("file_input_lines_published", "Messages confirmed", counts.success),
            ("file_input_bytes_read", "Bytes of the archive played, as on disk", now.bytes_read),
            ("file_input_parse_errors", "Records that could not be read or shaped", now.unreadable),
            ("file_input_files_processed", "Files played to their end", counts.files),
            ("replay_failed", "Records that failed for any cause", counts.failed),
            ("replay_failed_files", "Files that could not be read to their end", counts.failed_files),
            ("replay_filtered", "Records filtered out", counts.filtered),
            ("replay_resent", "Messages sent again after a lost connection", counts.resent),
            ("replay_out_of_order", "Records that played or were stored out of order", counts.out_of_order),
            ("replay_published_bytes", "Payload bytes confirmed", counts.bytes),
        ):
            yield CounterMetricFamily(name, about, value)
        yield GaugeMetricFamily("replay_lateness_seconds", "How late the latest messages left", now.lateness)
        yield GaugeMetricFamily(
            "replay_connected", "1 while the outputs are up", now.connection == "connected"
        )


class _QuietHandler(WSGIRequestHandler):
    def log_message(self, format: str, *args: object) -> None:
        pass


@contextmanager
def serving_metrics(
    port: int, snapshot: Callable[[], Snapshot], health: Callable[[], Health], tell: Callable[[Note], None]
) -> Iterator[None]:
    registry = CollectorRegistry()
    registry.register(_Counters(snapshot))
    metrics = make_wsgi_app(registry)

    def answer(request: WSGIEnvironment, respond: StartResponse) -> Iterable[bytes]:
        if request["PATH_INFO"] == "/metrics":
            return list(metrics(request, respond))
        if request["PATH_INFO"] == "/health":
            state = health()
            respond(
                "200 OK" if state.healthy else "503 Service Unavailable",
                [("Content-Type", "application/json")],
            )
            return [dump_json(state)]
        respond("404 Not Found", [("Content-Type", "text/plain")])
        return [b"try /metrics or /health\n"]

    try:
        server = make_server("127.0.0.1", port, answer, ThreadingWSGIServer, _QuietHandler)
    except OSError as error:
        raise JobError(f"cannot serve metrics on port {port}: {error.strerror}", "metrics_port") from error
    with server:
        threading.Thread(target=server.serve_forever, args=(0.2,), name="metrics", daemon=True).start()
        try:
            tell(Note(f"Metrics are at http://127.0.0.1:{server.server_port}/metrics"))
            yield
        finally:
            server.shutdown()
