"""pytest loads this for every test run, so it imports nothing of ours until a test uses the fixture."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from replay_console.testing.player import ReplayFixture

_UPDATED = "golden file updated"
_LOGIN = ("USER", "PASSWORD", "TOKEN", "CREDS", "NKEY", "CA", "CERT", "KEY")


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("replay-console").addoption(
        "--update-golden",
        action="store_true",
        help="Rewrite each golden file of assert_matches that is missing or differs.",
    )


@pytest.fixture
def replay(
    request: pytest.FixtureRequest, tmp_path_factory: pytest.TempPathFactory
) -> Iterator[ReplayFixture]:
    """Plays archives into a NATS server with JetStream that only this test uses. It is at `replay.url`."""
    from replay_console.core import LocalServer
    from replay_console.testing.player import ReplayFixture

    def report_update(text: str) -> None:
        request.node.user_properties.append((_UPDATED, text))

    on_update = report_update if request.config.getoption("update_golden") else None
    with LocalServer() as server, pytest.MonkeyPatch.context() as environment:
        # A service that the test starts must not reach the developer's own server either.
        environment.setenv("NATS_URL", server.url)
        for name in _LOGIN:
            environment.delenv(f"NATS_{name}", raising=False)
        yield ReplayFixture(server.url, request.path.parent, tmp_path_factory.mktemp("replay"), on_update)


def pytest_terminal_summary(terminalreporter: pytest.TerminalReporter) -> None:
    for outcome in ("passed", "failed"):
        for report in terminalreporter.stats.get(outcome, ()):
            for name, text in getattr(report, "user_properties", ()):
                if name == _UPDATED:
                    terminalreporter.write_line(f"{_UPDATED}: {text}")
