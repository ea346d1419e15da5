"""Connects to the store that a URL names, with the credentials that the store's own tools use."""

import os
from configparser import Error as ConfigError
from configparser import RawConfigParser
from datetime import timedelta
from typing import Any

from obstore.store import AzureStore, GCSStore, HTTPStore, S3Store

from replay_console.core.errors import JobError

Store = AzureStore | GCSStore | HTTPStore | S3Store

_CLIENT: dict[str, Any] = {
    "connect_timeout": timedelta(seconds=5),
    "read_timeout": timedelta(seconds=20),
    "timeout": timedelta(days=365),  # it covers the whole download, which a slow pace stretches
}
_LONGEST_BACKOFF = timedelta(seconds=2)

# A setting of an AWS profile, obstore's name for it, and the variables that override it.
_PROFILE_SETTINGS = (
    ("region", "region", ("AWS_REGION", "AWS_DEFAULT_REGION")),
    ("endpoint_url", "endpoint", ("AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL", "AWS_ENDPOINT")),
    ("aws_access_key_id", "access_key_id", ()),
    ("aws_secret_access_key", "secret_access_key", ()),
    ("aws_session_token", "session_token", ()),
)
_LOGINS_OF_THE_AWS_COMMAND = {
    "sso_session",
    "sso_start_url",
    "role_arn",
    "credential_process",
    "login_session",
}


def open_store(scheme: str, place: str, retry_seconds: float) -> Store:
    """`place` is a bucket, or all of a web address. Sends no request. Raises JobError or obstore's errors."""
    retry: Any = {
        "max_retries": 1_000_000 if retry_seconds else 0,
        "retry_timeout": timedelta(seconds=retry_seconds),
        "backoff": {"init_backoff": timedelta(seconds=0.1), "max_backoff": _LONGEST_BACKOFF, "base": 2},
    }
    client: Any = dict(_CLIENT)
    if scheme == "s3":
        config = _aws_config()
        client["allow_http"] = config.get("endpoint", "").startswith("http://")
        return S3Store(place, client_options=client, retry_config=retry, **config)
    if scheme == "gs":
        return GCSStore(place, client_options=client, retry_config=retry)
    if scheme == "az":
        return AzureStore(place, client_options=client, retry_config=retry)
    client["allow_http"] = scheme == "http"
    return HTTPStore.from_url(f"{scheme}://{place}", client_options=client, retry_config=retry)


def _aws_config() -> dict[str, Any]:
    """obstore reads the AWS variables, but not the profiles in ~/.aws."""
    name = os.environ.get("AWS_PROFILE") or "default"
    profile = _section("AWS_CONFIG_FILE", "config", name if name == "default" else f"profile {name}")
    profile |= _section("AWS_SHARED_CREDENTIALS_FILE", "credentials", name)
    if os.environ.get("AWS_ACCESS_KEY_ID") or os.environ.get("AWS_WEB_IDENTITY_TOKEN_FILE"):
        profile = {key: value for key, value in profile.items() if not key.startswith("aws_")}
    elif profile.keys() & _LOGINS_OF_THE_AWS_COMMAND:
        raise JobError(
            f"the AWS profile {name!r} needs the aws command to log in. First run: "
            f'eval "$(aws configure export-credentials --profile {name} --format env)"',
            "path",
        )
    elif name != "default" and not profile:
        raise JobError(f"AWS_PROFILE names {name!r}, but there is no such profile", "path")
    values = {
        setting: next(filter(None, map(os.environ.get, variables)), profile.get(key))
        for key, setting, variables in _PROFILE_SETTINGS
    }
    return {setting: value for setting, value in values.items() if value}


def _section(variable: str, file_name: str, section: str) -> dict[str, str]:
    path = os.path.expanduser(os.environ.get(variable) or f"~/.aws/{file_name}")
    parser = RawConfigParser(strict=False)
    try:
        parser.read(path, encoding="utf-8-sig")
    except (ConfigError, UnicodeError):  # their messages may quote a secret
        raise JobError(f"{path} is not a valid AWS {file_name} file", "path") from None
    return dict(parser[section]) if section in parser else {}
