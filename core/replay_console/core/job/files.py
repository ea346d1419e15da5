"""Loads and saves job files. Relative paths in a job file start at that file."""

import difflib
import glob
import json
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from replay_console.core.errors import JobError
from replay_console.core.job.model import STREAM_PREFIX, Job, OutputSpec, options
from replay_console.core.job.ports import Ports
from replay_console.core.job.secrets import hide_secrets, split_login, without_query
from replay_console.core.system.storing import write_atomically

VERSION = 1


def load_job(path: str | os.PathLike[str]) -> Job:
    """Read one of our jobs, or an Addax one. Raises JobError."""
    from replay_console.core.job.addax import from_addax, is_addax

    try:
        document = json.loads(text := Path(path).read_bytes())
        if is_addax(document):
            job = from_addax(document)
        else:
            job = from_document(json.loads(text, object_pairs_hook=_with_each_key_once))
    except OSError as error:
        raise JobError(f"{path}: {error.strerror}") from error
    except json.JSONDecodeError as error:
        raise JobError(f"{path}:{error.lineno}: not valid JSON: {error.msg}") from None
    except (ValueError, RecursionError):
        raise JobError(f"{path}: not a JSON file") from None
    except JobError as error:
        raise JobError(f"{path}: {error}", error.field) from None
    folder = os.path.dirname(path)
    return _with_paths(job, lambda name, is_pattern: _below(folder, name, is_pattern))


def save_job(job: Job, path: str | os.PathLike[str]) -> None:
    """Write the job, less any password, token or URL's query. Raises JobError."""
    folder = Path(path).absolute().parent
    job = _with_paths(without_secrets(well_typed(job)), lambda name, _: _seen_from(folder, name))
    document = {"version": VERSION, **msgspec.to_builtins(job)}
    try:
        write_atomically(Path(path), msgspec.json.format(msgspec.json.encode(document)) + b"\n")
    except OSError as error:
        raise JobError(f"{path}: {error.strerror}") from error


def without_secrets(job: Job) -> Job:
    """The job with its URLs bare. The user of a login stays, as `user`."""
    paths = [re.sub(r"^(\w+://)[^/?]*@", r"\1", without_query(str(path))) for path in job.paths]
    if paths != list(map(str, job.paths)):
        job = replace(job, path=paths[0] if isinstance(job.path, str) else paths)
    if job.source_server is not None:
        job = replace(job, source_server=split_login(job.source_server)[0])
    if job.server is None:
        return job
    server, user, _ = split_login(job.server)
    return replace(job, server=server, user=job.user or user)


def well_typed(job: Job) -> Job:
    """With path objects turned into text. Raises JobError."""
    try:
        return from_document(msgspec.to_builtins(job, enc_hook=os.fspath))
    except TypeError as error:
        raise JobError(str(error)) from None


def from_document(document: Any) -> Job:
    if not isinstance(document, dict):
        raise JobError("a job is a JSON object")
    if (version := document.pop("version", VERSION)) != VERSION:
        raise JobError(f"it is a version {version!r} job, and this release reads version {VERSION}")
    for option in options().values():
        value = document.get(option.key)
        if option.about.kind == "duration" and isinstance(value, int | float):
            document[option.key] = str(value)  # 0 is fine, and any other number is told to name its unit
        elif option.type is list and isinstance(value, str):
            document[option.key] = [value]
    try:
        return msgspec.convert(document, Job)
    except msgspec.ValidationError as error:
        raise JobError(_explained(hide_secrets(str(error)))) from None


def _with_each_key_once(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Otherwise a second "mask" or "where" would silently undo the first."""
    document = dict(pairs)
    for key, value in pairs:
        if value is not document[key] and value != document[key]:
            raise JobError(f"the key {key!r} stands twice, with different values; keep one")
    return document


def _explained(error: str) -> str:
    unknown = re.match(r"Object contains unknown field `(.*?)`(?: - at `\$\.(.*)`)?$", error, re.DOTALL)
    if not unknown:
        return re.sub(
            r"Expected `(.*?)(?: \| null)?`, got `(.*)` - at `\$\.(.*)`", r"\3 must be \1, not \2", error
        )
    key, place = unknown.groups("")
    message = f"unknown key {key!r}{place and f' in {place}'}"
    if key.lower() in ("password", "token"):
        return f"{message}; a job holds no secrets, so set NATS_{key.upper()}"
    holder = OutputSpec if "outputs" in place else Ports if place == "ports" else Job
    nearest = difflib.get_close_matches(key.lower(), holder.__struct_encode_fields__, n=1, cutoff=0.4)
    return f"{message}; did you mean {nearest[0]!r}?" if nearest else message


def _with_paths(job: Job, change: Callable[[str, bool], str]) -> Job:
    """Apply `change(name, is_pattern)` to every path of the job."""

    def changed(name: Any, is_pattern: bool = False) -> Any:
        is_remote = "://" in str(name) or (is_pattern and str(name).startswith(STREAM_PREFIX))
        return name if name in (None, "", "-") or is_remote else change(name, is_pattern)

    names = [name for name, option in options().items() if option.about.kind == "file"]
    outputs = [replace(spec, path=changed(spec.path)) for spec in job.ports.outputs]
    paths = [changed(one, True) for one in job.paths]
    return replace(
        job,
        path=paths[0] if isinstance(job.path, str) else paths,
        codec=f"protobuf:{changed(job.protobuf[0])}:{job.protobuf[1]}" if job.protobuf else job.codec,
        ports=Ports(outputs) if outputs else Job().ports,
        **{name: changed(getattr(job, name)) for name in names},
    )


def _below(folder: str, name: str, is_pattern: bool) -> str:
    name = os.path.expanduser(name)
    literal = os.path.join(folder, name)
    return os.path.join(glob.escape(folder), name) if is_pattern and not os.path.exists(literal) else literal


def _seen_from(folder: Path, name: str) -> str:
    """Relative where the file lies below the job, so that the two can move together."""
    path = Path(os.path.abspath(os.path.expanduser(name)))
    return path.relative_to(folder).as_posix() if path.is_relative_to(folder) else str(path)
