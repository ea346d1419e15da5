"""What an inspection finds."""

from msgspec import Struct


class FileSummary(Struct, kw_only=True):
    name: str
    size: int
    format: str | None = None
    records: int = 0  # the readable ones
    bad_records: int = 0
    error: str | None = None


class Inspection(Struct, kw_only=True):
    files: list[FileSummary] = []  # those that were read
    file_count: int = 0
    size: int = 0
    format: str | None = None  # the commonest
    records: int = 0
    bad_records: int = 0
    is_complete: bool = True  # false for a sample that ended before the archive did
    problems: list[str] = []  # the first few
    notes: list[str] = []
    fields: dict[str, dict[str, int]] = {}  # by path, the count of each type among the described records
    described: int = 0
    selectors: list[str] = []
    timestamp_fields: list[str] = []
    timestamp_pattern: str | None = None
    record_start: str | None = None
    parse: str | None = None
    start: str | None = None  # by the job's stamp, else the likeliest
    end: str | None = None
    first_records: list[str] = []
