import random

import pytest

from replay_console.core.readers.xml.fast_path import by_shape
from replay_console.core.readers.xml.values import converted

OPENING = b'<r xmlns:p="urn:p">'
USUAL = ["a", "é字", "5 %b", "it's", "&amp;lt;", "&quot;&apos;&gt;"]
ODD = [
    "",
    " ",
    "\n",
    "\r",
    "\t",
    '"',
    "\\",
    "&",
    "&am",
    "p;",
    "&#65;",
    "]]>",
    "]",
    "<i/>",
    "\x01",
    "\u00a0",
    "\x7f",
]


@pytest.mark.parametrize(
    "shape",
    [
        "<e><a>{}</a><b>{}</b><a>{}</a></e>",
        '<e k="{}" p:k="{}">\r\n <a u="1">{}</a>\r\n</e>',
        "<e>{}<b/>{}<![CDATA[{}]]></e>",
        "<e xmlns='urn:e' k='{}'><a><![CDATA[{}]]></a></e>",
        "<e>{}</e>",
        "<e><a><![CDATA[<b>{}</b>]]></a><!-- <c>{}</c> --></e>",
        "<e k='>x=\"{}\"'/>",
    ],
)
def test_the_fast_path_gives_what_the_parser_does(shape):
    rng, taken = random.Random(6), 0
    for _ in range(30):
        values = USUAL * 8 + ODD + rng.choice([[], [], [], ["\ufffe"], ["\ue000"]])
        records = [shape.format(*rng.choices(values, k=3)).encode() for _ in range(40)]
        for record, payload in zip(records, by_shape(OPENING, records), strict=True):
            if payload is not None:
                taken += 1
                assert [payload] == list(converted(OPENING, [record])), record
    is_a_trap = "<!--" in shape or "'>" in shape
    assert is_a_trap or taken > 200
