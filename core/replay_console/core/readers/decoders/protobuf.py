"""--codec protobuf:FILE:MESSAGE. The fields are protobuf's JSON form, with the schema's own names."""

import os
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from importlib.resources import files
from pathlib import Path
from typing import Any

import msgspec
from google.protobuf import descriptor_pb2, descriptor_pool, json_format, message_factory
from google.protobuf.message import DecodeError

from replay_console.core.batch.decoder import Decoder, decoded_one_by_one
from replay_console.core.errors import JobError
from replay_console.core.system.extras import require_extra

_NO_JSON_FORM = (
    "the payload holds a value with no JSON form, such as a time out of range "
    "or an Any whose type the schema does not import"
)


class Protobuf(Decoder):
    encodes_mapped = True

    def __init__(self, file: str, name: str) -> None:
        """Raises JobError."""
        try:
            self._schema, self._name = _descriptor_set(file, os.stat(file).st_mtime_ns), name
        except OSError as error:
            raise JobError(f"--codec cannot read {file}: {error.strerror}", "codec") from None
        _message_class(self._schema, name)

    def decode(self, payloads: Sequence[bytes]) -> tuple[Sequence[bytes], dict[int, str]]:
        kind = _message_class(self._schema, self._name)

        def as_json(payload: bytes) -> bytes:
            try:
                return msgspec.json.encode(_fields(kind.FromString(payload)))
            except (DecodeError, json_format.Error) as error:
                raise ValueError from error

        fields, errors = decoded_one_by_one(as_json, payloads, f"a protobuf {self._name}")
        for index in errors:
            with suppress(DecodeError, UnicodeError):
                kind.FromString(payloads[index])
                errors[index] = _NO_JSON_FORM
        return fields, errors

    def encode(self, payload: bytes, fields: bytes) -> bytes:
        """Only the changed fields are replaced, so those that the schema does not know are kept."""
        try:
            message = _message_class(self._schema, self._name).FromString(payload)
            old, new = _fields(message), msgspec.json.decode(fields)
            changed = [name for name in old | new if old.get(name) != new.get(name)]
            for name in changed:
                message.ClearField(name)
            values = {name: new[name] for name in changed if name in new}
            json_format.ParseDict(values, message, descriptor_pool=message.DESCRIPTOR.file.pool)
            return bytes(message.SerializePartialToString())
        except (ValueError, TypeError, DecodeError, json_format.Error):
            advice = "to send JSON, end --map with | tojson"
            raise ValueError(f"the changed record does not fit the protobuf {self._name}; {advice}") from None


def _fields(message: Any) -> Any:
    fields = json_format.MessageToDict(
        message,
        always_print_fields_with_no_presence=True,
        preserving_proto_field_name=True,
        descriptor_pool=message.DESCRIPTOR.file.pool,
    )
    return _with_numbers(fields, message.DESCRIPTOR)


def _with_numbers(fields: Any, descriptor: Any) -> Any:
    """Protobuf's JSON puts 64-bit integers in quotes, where they could not be compared."""
    if descriptor.full_name == "google.protobuf.Any" and fields:
        packed = descriptor.file.pool.FindMessageTypeByName(fields["@type"].rpartition("/")[2])
        is_well_known = packed.full_name.startswith("google.protobuf.")
        return fields if is_well_known else _with_numbers(fields, packed)
    if descriptor.full_name.startswith("google.protobuf."):
        return int(fields) if descriptor.name.endswith("Int64Value") else fields
    for name in fields.keys() & descriptor.fields_by_name.keys():
        field, value = descriptor.fields_by_name[name], fields[name]
        if field.message_type and field.message_type.GetOptions().map_entry:
            field = field.message_type.fields_by_name["value"]
            fields[name] = {key: _number(each, field) for key, each in value.items()}
        else:
            fields[name] = (
                [_number(each, field) for each in value] if field.is_repeated else _number(value, field)
            )
    return fields


def _number(value: Any, field: Any) -> Any:
    if field.message_type:
        return _with_numbers(value, field.message_type)
    return int(value) if field.cpp_type in (field.CPPTYPE_INT64, field.CPPTYPE_UINT64) else value


@lru_cache(maxsize=8)
def _descriptor_set(file: str, modified: int) -> bytes:
    """A .proto file is compiled. Its imports are looked for in its folder, then in the folders above."""
    path = Path(file).absolute()
    if path.suffix.lower() != ".proto":
        return path.read_bytes()
    require_extra("protobuf", "grpc_tools", "a .proto file", "codec")
    from grpc_tools import protoc

    folders = [*path.parents, files("grpc_tools") / "_proto"]
    with tempfile.TemporaryDirectory(prefix="replay-console-") as temporary:
        compiled = Path(temporary, "set")
        options = [
            "--include_imports",
            f"--descriptor_set_out={compiled}",
            *(f"-I{each}" for each in folders),
        ]
        if protoc.main(["protoc", *options, str(path)]):
            raise JobError(f"{file} does not compile; protoc has printed why on standard error", "codec")
        return compiled.read_bytes()


@lru_cache(maxsize=8)
def _message_class(schema: bytes, name: str) -> Any:
    """The name may leave out the package, if only one message then has it. Raises JobError."""
    pool = descriptor_pool.DescriptorPool()
    try:
        described = descriptor_pb2.FileDescriptorSet.FromString(schema).file
        waiting = [
            message
            for file in described
            for message in pool.AddSerializedFile(file.SerializeToString()).message_types_by_name.values()
        ]
    except (DecodeError, TypeError) as error:
        advice = "give a .proto file, or a descriptor set made by protoc with --include_imports"
        raise JobError(f"--codec cannot use the schema ({error}); {advice}", "codec") from None
    messages = {}
    for message in waiting:
        messages[message.full_name] = message
        waiting += [nested for nested in message.nested_types if not nested.GetOptions().map_entry]
    found = [name] if name in messages else [each for each in messages if each.endswith(f".{name}")]
    if len(found) != 1:
        known = found or [each for each in messages if not each.startswith("google.protobuf.")]
        raise JobError(f"--codec: {name!r} must name one message; there are {', '.join(known[:20])}", "codec")
    return message_factory.GetMessageClass(messages[found[0]])
