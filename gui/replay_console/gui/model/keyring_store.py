"""Keeps passwords and tokens in the system keyring, each under the server that it is for."""

import asyncio

import msgspec

from replay_console.core import Job, ReplayError, Secrets, split_login

SERVICE = "replay-console"


def account_of(job: Job) -> str:
    return f"{job.user or ''}@{split_login(job.server or '')[0] or job.context or 'default'}"


async def store(account: str, secrets: Secrets) -> None:
    """Raises ReplayError where there is no keyring, or it stays locked."""
    await asyncio.to_thread(_call, "set_password", account, msgspec.json.encode(secrets).decode())


async def recall(account: str) -> Secrets:
    stored = await asyncio.to_thread(_call, "get_password", account)
    return msgspec.json.decode(stored or "{}", type=Secrets)


async def forget(account: str) -> None:
    await asyncio.to_thread(_call, "delete_password", account)


def _call(function: str, *arguments: str) -> str | None:
    """Runs in a thread, since a keyring is slow to import and may wait to be unlocked."""
    import keyring.errors

    try:
        answer: str | None = getattr(keyring, function)(SERVICE, *arguments)
    except keyring.errors.NoKeyringError:
        raise ReplayError("this system has no keyring") from None
    except keyring.errors.KeyringError as error:
        raise ReplayError(f"the keyring refused ({error})") from None
    return answer
