import json
import random
from collections import Counter

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from replay_console.core import Job, JobError, diff


@pytest.fixture
def write(tmp_path):
    def write(name, records):
        lines = (record if isinstance(record, str) else json.dumps(record) for record in records)
        (tmp_path / name).write_text("".join(f"{line}\n" for line in lines))
        return tmp_path / name

    return write


@pytest.fixture
def compare(write):
    def compare(expected, actual, **options):
        return diff(write("expected.jsonl", expected), write("actual.jsonl", actual), **options)

    return compare


def counts(found):
    names = ("same", "changed", "missing", "extra", "reordered", "unreadable")
    return {name: getattr(found, name) for name in names if getattr(found, name)}


def orders(count=200):
    return [{"id": n, "total": n + 0.5, "items": [{"sku": f"s{n}"}]} for n in range(count)]


def capture(*messages):
    lines = (
        {"time": n + 1, "subject": subject, "text": text, **({"headers": headers[0]} if headers else {})}
        for n, (subject, text, *headers) in enumerate(messages)
    )
    return [{"format": "replay-console-capture", "version": 1}, *lines]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ('{"a":1,"b":[2]}', '{ "b": [2.0], "a": 1e0 }'),
        ('"\\u00e9"', '"é"'),
        ("0.10", "1e-1"),
        ("1e30", "1" + "0" * 30),
        ("1e999999", "10e999998"),
    ],
)
def test_spelling_is_no_difference(compare, one, other):
    assert counts(compare([one], [other])) == {"same": 1}


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("9007199254740993", "9007199254740992"),
        ("123456789012345678901234567890123", "123456789012345678901234567890124"),
        ("0.1", "0.10000000000000000000000000000000001"),
        ("true", "1"),
        ('"1"', "1"),
        ('{"a":null}', "{}"),
        ("[1,2]", "[2,1]"),
    ],
)
def test_values_are_exact(compare, one, other):
    found = compare([one], [other])
    assert (counts(found), found.exit_code) == ({"changed": 1}, 1)
    assert found.differences[0].fields


@pytest.mark.parametrize("options", [{}, {"key": "id"}, {"key": "id", "unordered": True}])
def test_a_changed_field_is_named_with_both_values(compare, options):
    actual = orders()
    actual[17]["items"][0]["sku"] = "other"
    found = compare(orders(), actual, **options)
    assert counts(found) == {"same": 199, "changed": 1}
    assert 'items.0.sku: expected "s17", actual "other"' in str(found)
    assert "expected.jsonl:18" in str(found)


@pytest.mark.parametrize("options", [{}, {"key": "id"}, {"unordered": True}])
def test_one_missing_message_is_one_difference(compare, options):
    found = compare(orders(20_000), [order for order in orders(20_000) if order["id"] != 9000], **options)
    assert counts(found) == {"same": 19_999, "missing": 1}
    assert (found.differences[0].expected.n, found.differences[0].expected.line) == (9001, 9001)


def test_a_missing_message_among_changed_ones_shifts_nothing(compare):
    found = compare(orders(), [order | {"total": -1} for order in orders() if order["id"] != 42])
    assert (counts(found), found.fields) == ({"changed": 199, "missing": 1}, {"total": 199})
    assert found.differences[-1].expected.line == 43


@pytest.mark.parametrize("at", [5, 199])
def test_a_duplicate_is_called_one(compare, at):
    actual = orders()
    actual.insert(at, actual[at])
    found = compare(orders(), actual, key="id")
    assert counts(found) == {"same": 200, "extra": 1}
    assert f"extra id={at} " in str(found)
    assert found.differences[0].repeats.line == at + 1


def test_order_counts_unless_it_is_waived(compare):
    moved = orders()[1:] + orders()[:1]
    assert counts(compare(orders(), moved)) == {"same": 199, "reordered": 1}
    assert counts(compare(orders(), moved, key="id")) == {"same": 199, "reordered": 1}
    assert compare(orders(), moved, unordered=True).exit_code == 0


def test_a_key_pairs_shuffled_messages(compare):
    actual = orders(5000)
    actual[7]["total"] = 0
    random.Random(1).shuffle(actual)
    found = compare(orders(5000), actual, key="id", unordered=True)
    assert (counts(found), found.differences[0].key) == ({"same": 4999, "changed": 1}, "id=7")


def test_messages_that_differ_only_in_ignored_fields_have_no_order(compare):
    assert counts(compare([{"at": 1}, {"at": 2}, 3], [{"at": 2}, {"at": 1}], ignore="at")) == {
        "same": 2,
        "missing": 1,
    }


def test_ignored_fields_may_be_nested_dotted_or_absent(compare):
    expected = {"at": 1, "log.id": 1, "items": [{"id": 1, "n": 1}], "by": {"a": {"t": 1}}, "tags": [1]}
    actual = {"log.id": 2, "items": [{"id": 2, "n": 1}], "by": {"a": {"t": 2}}, "tags": [2, 3]}
    assert compare([expected], [actual], ignore="at, log.id,items.*.id,by.*.t,tags.*").agrees
    assert compare([expected], [actual], ignore=["at", "*.*.id", "tags"]).fields == {"by.a.t": 1, "log.id": 1}


def test_noise_is_learnt_from_a_second_good_run(compare, write):
    def run(stamp):
        return [order | {"at": stamp} for order in orders()]

    second = write("second.jsonl", run(2))
    actual = run(3)
    assert compare(run(1), actual, noise=second).ignored == ["at"]
    actual[3]["total"] = 0
    assert compare(run(1), actual, noise=second).fields == {"total": 1}
    with pytest.raises(JobError, match="1 missing"):
        compare(run(1), actual, noise=write("short.jsonl", run(2)[1:]))


def test_subjects_count_when_both_sides_have_them(compare):
    one, other = capture(("a", "1"), ("b", "2")), capture(("a", "1"), ("c", "2"))
    assert '@subject: expected "b", actual "c"' in str(compare(one, other))
    assert compare(one, other, ignore="@subject").agrees
    assert compare([1, 2], other).agrees


def test_a_header_counts_when_it_is_named(compare):
    one, other = capture(("a", "1", ["Trace: x"])), capture(("a", "1"))
    assert compare(one, other).agrees
    assert '@header.trace: expected "x", actual nothing' in str(compare(one, other, header="trace"))


def test_text_is_compared_as_bytes_and_shown_where_it_differs(write):
    found = diff(write("a.txt", ["x" * 500 + " left"]), write("b.txt", ["x" * 500 + " right"]))
    assert 'x left", actual …x' in str(found)


def test_an_unreadable_record_is_never_agreement(compare):
    found = compare([1, "{cut"], [1, "{cut"])
    assert (counts(found), found.exit_code) == ({"same": 1, "unreadable": 2}, 1)
    assert "expected.jsonl:2" in str(found)


def test_a_key_that_no_message_has_is_refused(compare):
    with pytest.raises(JobError, match="order_id"):
        compare(orders(), orders(), key="order_id")


def test_a_table_option_applies_to_the_side_that_is_a_table(write):
    table, got = write("a.csv", ["id,name", "1,x"]), write("b.jsonl", capture(("a", '{"id":1,"name":"x"}')))
    assert diff(Job(path=table, types="id=long"), Job(path=got, types="id=long")).agrees
    with pytest.raises(JobError, match="--types"):
        diff(Job(path=got, types="id=long"), Job(path=got, types="id=long"))


messages = st.lists(st.tuples(st.integers(0, 3), st.integers(0, 2), st.booleans()), max_size=12)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(messages, messages, st.sampled_from([None, "id"]), st.booleans())
def test_every_message_is_counted_once(compare, expected, actual, key, unordered):
    def spelled(side):
        return [{"id": id, "v": float(value) if as_float else value} for id, value, as_float in side]

    found = compare(spelled(expected), spelled(actual), key=key, unordered=unordered)
    one, other = [message[:2] for message in expected], [message[:2] for message in actual]
    assert found.same + found.reordered == (Counter(one) & Counter(other)).total()
    assert found.same + found.reordered + found.changed + found.missing == len(one)
    assert found.same + found.reordered + found.changed + found.extra == len(other)
    assert found.agrees == (sorted(one) == sorted(other) if unordered else one == other)


def test_options_name_a_column_in_any_letter_case(write):
    one, other = write("a.csv", ["ID,At", "1,x", "2,x"]), write("b.csv", ["ID,At", "2,y", "1,y"])
    assert diff(one, other, key="id", ignore="at", unordered=True).agrees


def test_parsed_lines_are_paired_and_ignored_by_field(write):
    one, other = (Job(path=write(f"{n}.log", [f"id=1 at={n} v=1"]), parse="logfmt") for n in (1, 2))
    assert diff(one, other, key="id").fields == {"at": 1}
    assert diff(one, other, ignore="at").agrees
