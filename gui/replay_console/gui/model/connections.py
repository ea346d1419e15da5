"""The job's server: its address, its secrets, and the connections saved by name."""

from msgspec.structs import replace

from replay_console.core import (
    ConnectionSettings,
    Job,
    JobError,
    ReplayError,
    Secrets,
    connection_defaults,
    hide_secrets,
)
from replay_console.gui.model import keyring_store
from replay_console.gui.model.draft import Draft
from replay_console.gui.model.latest_task import LatestTask
from replay_console.gui.model.notices import Notices
from replay_console.gui.model.private_server import PrivateServer
from replay_console.gui.model.settings import Settings
from replay_console.gui.model.signal import Signal


class Connections:
    def __init__(self, draft: Draft, server: PrivateServer, settings: Settings, notices: Notices) -> None:
        self._draft, self._server, self._settings, self._notices = draft, server, settings, notices
        self._recalling, self._keeping = LatestTask(), LatestTask()
        self._recalled_for: str | None = None
        self.changed = Signal()
        draft.changed.connect(self._follow_draft)
        draft.loaded.connect(self._recall_secrets)

    @property
    def names(self) -> list[str]:
        return sorted(self._settings.connections)

    def name_of(self, job: Job) -> str | None:
        return next(
            (name for name in self.names if self._settings.connections[name] == connection_of(job)), None
        )

    def describe(self, job: Job) -> str:
        if job.local:
            return f"private server {self._server.url or ''}".strip()
        try:
            address = ConnectionSettings.of(job, Secrets()).describe()
        except JobError:
            address = hide_secrets(job.server or job.context or "")
        name = self.name_of(job) or job.context
        return f"{name} ({address})" if name else address

    def fallback(self, job: Job) -> str:
        """Where the job goes if it names no server."""
        return "the private one" if job.local else self.describe(Job(context=job.context))

    async def settings(self, job: Job) -> ConnectionSettings:
        """Raises ReplayError."""
        return ConnectionSettings.of(*await self.login_for(job))

    async def login_for(self, job: Job) -> tuple[Job, Secrets]:
        """The job, with the private server's address if it wants that one, and its secrets."""
        await self.secrets_recalled()
        secrets = self.secrets_for(job)
        return replace(job, server=await self._server.start()) if job.local else job, secrets

    def secrets_for(self, job: Job) -> Secrets:
        """The form's, unless it has since moved on to another server."""
        is_same = keyring_store.account_of(job) == keyring_store.account_of(self._draft.job)
        return self._draft.secrets if is_same and not job.local else Secrets()

    def use(self, name: str) -> None:
        self._draft.set(**connection_defaults() | self._settings.connections[name])
        self._draft.set_secrets(Secrets())
        self._recall_secrets()

    def save(self, name: str) -> None:
        self._draft.take_login_from_url()
        with self._notices.on_failure("Cannot save the connection"), self._settings.changing(must_last=True):
            self._settings.connections[name] = connection_of(self._draft.job)
        self.keep_secrets()
        self.changed.emit()

    def forget(self, name: str) -> None:
        account = keyring_store.account_of(Job(**self._settings.connections[name]))
        with self._settings.changing():
            self._settings.connections.pop(name, None)
            in_use = {
                keyring_store.account_of(Job(**values)) for values in self._settings.connections.values()
            }
            if account in self._settings.keyring_accounts and account not in in_use:
                self._settings.keyring_accounts.remove(account)
                self._keeping.start(self._forget(account))
        self.changed.emit()

    def keep_secrets(self) -> None:
        if self._draft.secrets != Secrets():
            self._keeping.start(self._keep(keyring_store.account_of(self._draft.job), self._draft.secrets))

    async def secrets_recalled(self) -> None:
        await self._recalling.ended()

    def close(self) -> None:
        self._recalling.cancel()

    def _follow_draft(self) -> None:
        if self._recalled_for not in (None, keyring_store.account_of(self._draft.job)):
            self._recalled_for = None  # one server's password must not reach another
            self._recalling.cancel()
            self._draft.set_secrets(Secrets())

    def _recall_secrets(self) -> None:
        self._recalled_for, account = None, keyring_store.account_of(self._draft.job)
        if account in self._settings.keyring_accounts and self._draft.secrets == Secrets():
            self._recalled_for = account
            self._recalling.start(self._recall(account))

    async def _recall(self, account: str) -> None:
        with self._notices.on_failure("Cannot read the saved password or token"):
            self._draft.set_secrets(await keyring_store.recall(account))

    async def _keep(self, account: str, secrets: Secrets) -> None:
        try:
            await keyring_store.store(account, secrets)
        except ReplayError as error:
            self._notices.tell(
                f"The password or token lasts only until the window closes: {error}.", "warning"
            )
        else:
            with self._settings.changing():
                self._settings.keyring_accounts = sorted({account, *self._settings.keyring_accounts})

    async def _forget(self, account: str) -> None:
        with self._notices.on_failure("Cannot remove the saved password or token"):
            await keyring_store.forget(account)


def connection_of(job: Job) -> dict[str, object]:
    return job.given(connection_defaults())
