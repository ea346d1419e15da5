import random
from functools import partial
from xml.etree import ElementTree

import pytest

from replay_console.core.readers.xml.reader import XmlReader
from tests.support.cutting import read

xml = partial(read, XmlReader)
FILLERS = [
    "",
    "\n",
    " é ",
    "&lt;e>",
    "<!-- </e> <e> -->",
    "<![CDATA[<e></e>]]]>",
    "<?pi </e> ?>",
    "\r\n",
    "/>",
]
ATTRIBUTES = ["", " ", ' k="/>"', '\nk=\'">\' j="1"', ' xmlns:p="urn:other"', ' p:k="2" k="3"']


def element(rng, depth):
    name, attributes = rng.choice(["e", "e", "ee", "p:e", "g"]), rng.choice(ATTRIBUTES)
    if rng.random() < 0.2:
        return f"<{name}{attributes}/>"
    inside = (element(rng, depth - 1) + rng.choice(FILLERS) for _ in range(rng.randrange(4) if depth else 0))
    return f"<{name}{attributes}>{rng.choice(FILLERS)}{''.join(inside)}</{name}{rng.choice(['', ' '])}>"


def document(rng):
    return f'<!-- <e/> --><r xmlns:p="urn:p">{"".join(element(rng, 3) for _ in range(3))}</r>\n'


def local(name):
    return name.rpartition("}")[2]


def value(node, is_record=False):
    pairs = [(f"@{local(name)}", text) for name, text in node.items()]
    pairs += [(local(child.tag), value(child)) for child in node]
    text = "".join(filter(None, [node.text, *(child.tail for child in node)]))
    if not pairs and not is_record:
        return text
    if text.strip() if pairs else text:
        pairs.append(("#text", text))
    grouped = {name: [one for other, one in pairs if other == name] for name, _ in pairs}
    return {name: many if len(many) > 1 else many[0] for name, many in grouped.items()}


def outermost(node):
    return [found for child in node for found in ([child] if local(child.tag) == "e" else outermost(child))]


@pytest.mark.parametrize("select", [None, "e"])
def test_records_are_those_of_the_whole_tree_wherever_reading_starts(select):
    rng = random.Random(4)
    for _ in range(250):
        text = document(rng)
        root = ElementTree.fromstring(text)
        whole, cut = xml(text, select=select), xml(text, select=select, block_size=rng.choice([1, 7, 40]))
        assert whole.values == [value(node, True) for node in (outermost(root) if select else root)], text
        assert cut.rows == whole.rows, text
        for count, mark in cut.marks[:2]:
            resumed = xml(text, select=select, start=mark)
            assert (resumed.rows, resumed.fault) == (whole.rows[count:], None), text


@pytest.mark.parametrize("select", [None, "e"])
def test_damage_is_always_reported_and_does_not_depend_on_blocks(select):
    rng = random.Random(5)
    for _ in range(400):
        text = document(rng)
        at = rng.randrange(len(text))
        text = text[:at] + rng.choice(["", "<", ">", '"', "&", "</e>", "<e>"]) + text[at + rng.randrange(3) :]
        whole, cut = xml(text, select=select), xml(text, select=select, block_size=rng.choice([1, 7]))
        assert (cut.rows, cut.fault is None) == (whole.rows, whole.fault is None), text
        try:
            ElementTree.fromstring(text)
        except ElementTree.ParseError as error:
            # Outside the records, prefixes mean nothing to us.
            assert whole.failures or whole.fault or "prefix" in str(error) or "p:" in text[at - 9 : at + 9], (
                text
            )
        else:
            assert not whole.failures, text
