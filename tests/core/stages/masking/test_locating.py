import json
import random

import pytest

from replay_console.core.stages.masking.locating import Locator

KEYS = ["a", "b", "c"] * 6 + ["A", "a.b", "b.c", "0", 'x"a', "xa"]


class Members(list):
    """An object that may repeat a key."""


def value(rng, depth, keys):
    kind = rng.random()
    if not depth or kind < 0.3:
        return rng.choice([1, 2, "v", '"a":1', "}", None])
    if kind < 0.4:
        return [value(rng, depth - 1, keys) for _ in range(rng.randrange(3))]
    return Members((key, value(rng, depth - 1, keys)) for key in rng.sample(keys, rng.randrange(4)))


def spelled(item, rng):
    if not isinstance(item, list):
        return json.dumps(item)
    if not isinstance(item, Members):
        return f"[{', '.join(spelled(one, rng) for one in item)}]"
    keys = ['"\\u0061"' if key == "a" and rng.random() < 0.05 else json.dumps(key) for key, _ in item]
    return (
        "{" + ",".join(f"{key} :{spelled(one, rng)}" for key, (_, one) in zip(keys, item, strict=True)) + "}"
    )


def reference(item, paths, is_top=False):
    """`paths` are lists of keys. An empty one masks all that lies below."""
    if not is_top and type(item) is not list:  # it is also the first element of an array of one
        paths = paths + [path[1:] for path in paths if path[:1] in (["0"], ["*"])]
    if not isinstance(item, list):
        return "MASKED" if [] in paths else item
    if not isinstance(item, Members):
        through = [path for path in paths if not path or not (path[0].isdecimal() or path[0] == "*")]
        return [
            reference(one, through + [path[1:] for path in paths if path[:1] in ([str(at)], ["*"])])
            for at, one in enumerate(item)
        ]

    def inside(key):
        steps = key.lower().split(".")
        plain = [path[len(steps) :] for path in paths if path[: len(steps)] == steps[: len(path)]]
        return plain + [path[1:] for path in paths if path[:1] == ["*"]]

    return Members((key, reference(one, inside(key))) for key, one in item)


@pytest.mark.parametrize(
    "names", [["a"], ["a.b"], ["b.a", "c"], ["a", "a.b"], ["*.c"], ["a.0"], ["A.c", "b.c"]]
)
def test_it_finds_what_a_plain_walk_finds_and_changes_no_other_byte(names):
    rng, locator, quick = random.Random(1), Locator(names), 0
    paths = [name.lower().split(".") for name in names]
    for _ in range(1500):
        keys, depth = rng.choice([KEYS, ["a", "b", "c"]]), rng.randint(1, 3)
        items = [value(rng, depth, keys) for _ in range(rng.randint(1, 2))]
        documents = [spelled(item, rng).encode() for item in items]
        pieces = locator.split(documents)
        assert b"".join(pieces) == b"\0".join(documents)
        pieces[1::2] = [b'"MASKED"'] * len(pieces[1::2])
        masked = [json.loads(one, object_pairs_hook=Members) for one in b"".join(pieces).split(b"\0")]
        assert masked == [reference(item, paths, is_top=True) for item in items], documents
        quick += (
            len(pieces) > 1 and locator._by_last_keys(names, documents, b"\0".join(documents)) is not None
        )
    assert quick or names in (["*.c"], ["a.0"], ["A.c", "b.c"])
