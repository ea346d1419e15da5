import random

import pytest

from replay_console.core.errors import JobError
from replay_console.core.stages.jq import library
from replay_console.core.stages.jq.evaluation import Evaluation
from replay_console.core.stages.jq.subset import translated

NUMBERS = ["0", "1", "2", "-3", "7", "100", "1.0", "1.50", "0.1", "-2.5", "871.615", "0.0", "3"]
ODD_NUMBERS = [
    "-0",
    "-0.0",
    "1e2",
    "1E-7",
    "0.00001",
    "0.0000001",
    "1e15",
    "1e16",
    "1e300",
    "1e400",
    "1e-400",
    "0e-999",
    "1e9999999999",
    "3.0000000000000001",
    "0.30000000000000004",
    "0.10000000000000000001",
    "9007199254740991",
    "9007199254740993",
    "4503599627370497.5",
    "123456789012345678901234567890",
    "-9223372036854775809",
]
STRINGS = [
    '""',
    '"a"',
    '"ab"',
    '"b"',
    '"Straße é"',
    '"😀"',
    r'"\uffff"',
    r'"\u007f\u0000\/\b\n\"\\"',
    '"x-0 "',
]
WORDS = ["null", "true", "false"]
KEYS = ["a", "b", "c"]
PATHS = [".a", ".b", ".c"] * 5 + [".a.b", '."b"', '.["c"].a', ".no", ".b.c.a"]
SIGNS = ["==", "!=", "<", "<=", ">", ">=", "and", "or", "//", "+", "+", "-", "*", "/", "%", "|"]
FORMS = [
    *["E S E", "(E S E)", "E S E S E", "P S N", "(P S P)"] * 3,
    *["{a, k: E}", '{"b", "c d": (E), b: E}', "[E, E]", "[]", "{}", ". + {c: (E)}"],
    *["if E then E else E end", "if E then E elif E then E end", "P = E", "(P = E)", "del(P)", "del(P, P)"],
    *["(E | not)", "(E | length)", "(E | ascii_upcase)", "ascii_downcase", "has(E)", '(E | has("a"))'],
    *["(E | startswith(E))", "(P | endswith(P))", "(P | contains(P))"],
]
ODD_RECORDS = [
    rb'{"a":1,"b":2,"a":3}',
    rb' { "\u0061" : [ 1 , 2 ] } ',
    rb'{"a":1,"z":"\ud800"}',
    rb'{"a":"\udc00"}',
    b'{"a":1,"b":"\xff"}',
    b'{"a":%b}' % (b"[" * 400 + b"]" * 400),
    b'{"a":%b}' % (b"9" * 5000),
]


def scalar(rng):
    return rng.choice(rng.choice([NUMBERS] * 4 + [STRINGS] * 2 + [ODD_NUMBERS, WORDS]))


def value(rng, kind):
    if kind == "scalar":
        return scalar(rng)
    inner = [
        value(rng, rng.choice(["scalar"] * 8 + ["array", "object"])) for _ in range(rng.choice([0, 2, 3, 3]))
    ]
    if kind == "array":
        return f"[{','.join(inner)}]"
    return (
        "{" + ",".join(f'"{key}":{item}' for key, item in zip(rng.sample(KEYS, 3), inner, strict=False)) + "}"
    )


def expression(rng, depth):
    if not depth:
        return rng.choice([*PATHS, ".", ".[0]", ".a[-1]", ".b[5]", *(scalar(rng) for _ in range(8))])
    fillers = {
        "E": lambda: expression(rng, rng.randrange(depth)),
        "S": lambda: rng.choice(SIGNS),
        "P": lambda: rng.choice(PATHS),
        "N": lambda: rng.choice(NUMBERS),
    }
    return "".join(fillers[letter]() if letter in fillers else letter for letter in rng.choice(FORMS))


def comparable(results):
    return [result or False for result in results]


@pytest.mark.parametrize("seed", range(4))
def test_results_are_those_of_jq_wherever_the_block_is_cut(seed):
    rng, checked = random.Random(seed), 0
    for _ in range(120):
        first, second = expression(rng, rng.randint(1, 3)), expression(rng, 1)
        selecting = f"select({second}) | {first}"
        where, map = rng.choice(
            [(None, first)] * 4 + [(first, None), (second, first), (None, selecting), (selecting, None)]
        )
        kinds = rng.choices(["object", "array", "scalar"], [8, 1, 1], k=60)
        values = [value(rng, kind).encode() for kind in kinds] + ODD_RECORDS
        try:
            subject, cut = Evaluation.of(where, map), rng.randrange(len(values))
        except JobError:  # such as a == b == c
            continue
        expected = comparable(library.run(subject.program, None, values))
        results = comparable(subject.run(values[:cut]) + subject.run(values[cut:]))
        for record, result, jq_result in zip(values, results, expected, strict=True):
            assert result == jq_result, (where, map, record)
        checked += translated(None, first) is not None
    assert checked > 60


@pytest.mark.parametrize(
    ("map", "result"),
    [
        ("{id, total: (.value * 2)}", b'{"id":12345678901234567890123,"total":3}'),
        ('select(.tags[0] == "a" and .value > 1 and (.no > 1 | not)) | .value', b"1.50"),
        ("del(.id, .tags) | .user.name = (.no // 7 % 4)", b'{"value":1.50,"user":{"name":3}}'),
        ('if has("id") then .tags[-1] + "!" | ascii_upcase else 0 end', b'"B!"'),
    ],
)
def test_only_an_unsure_record_goes_to_jq(map, result, monkeypatch):
    record, sent = b'{"id":12345678901234567890123,"value":1.50,"tags":["a","b"]}', []
    monkeypatch.setattr(library, "run", lambda _, __, values: sent.extend(values) or ["from jq"])
    assert Evaluation.of(None, map).run([record, b"7", record]) == [result, "from jq", result]
    assert sent == [b"7"]


@pytest.mark.parametrize(
    "text",
    [
        ".a, .b",
        ".[]",
        ".a?",
        "[.a | .b, .c]",
        '"\\(.a)"',
        "[select(.a)]",
        ".a |= 1",
        ".a[0] = 1",
        "-.a",
        "..",
        "del(.)",
        "{(.a): 1}",
        ". as $x | $x",
        ".a # note",
        ".[1:]",
        '.pad = "x" * 100000',
    ],
)
def test_what_is_outside_the_subset_is_left_to_jq(text):
    assert translated(None, text) is None


@pytest.mark.parametrize(
    "expression",
    [
        ".a",
        "{a, c: .b.a}",
        '{"b"}',
        ".b | keys",
        "keys",
        ".a = 1",
        ".b.a |= 2",
        "[.a, length]",
        "[(.a | not), length]",
        "{x: (1, length)}",
        '"\\(.c)"',
        "if .a then .b | length else . end",
        "if .a then 1 end",
        '.["c"]',
        "[..]",
        '."\\("c")"',
        ".[0]?",
        ".b[]",
        "[.b | .[0]?, .a]",
    ],
)
def test_leaving_out_unread_members_changes_no_result(expression):
    values = [b'{"a":1,"b":{"a":2},"c":3}', b'{"a":null,"c":4}', b'{"a":1,"b":{"a":2},"c":5}']
    program, members = Evaluation.of(None, expression)[2:4]
    assert library.run(program, members, values) == library.run(program, None, values)


def test_text_in_an_expression_is_never_run_as_python():
    text = "'+str(1/0)+'\\n{0}"
    assert Evaluation.of(None, f'{{"{text}": "{text}"}}').run([b"{}"]) == [f'{{"{text}":"{text}"}}'.encode()]
