import json
from xml.etree import ElementTree

from hypothesis import given
from hypothesis import strategies as st

from replay_console.core.serializers.xml import XmlSerializer
from tests.support.serializing import serialized


def element(payload):
    return serialized(XmlSerializer, [payload])[0].decode().split("\n")[2]


def test_attributes_text_and_repeats_mirror_the_reader():
    assert element(b'{"@id":"a\\"b","#text":"x<y","tag":[1.10,{"@k":1}],"no":null,"grid":[[1,2]]}') == (
        '<record id="a&quot;b">x&lt;y<tag>1.10</tag><tag k="1"></tag><no/>'
        "<grid><item>1</item><item>2</item></grid></record>"
    )


def test_keys_that_are_no_names_stay_apart():
    keys = ["a b", "a_x0020_b", "a_b", "1", "", "_x_", "x:y", "größe", "@xmlns"]
    record = ElementTree.fromstring(element(json.dumps(dict.fromkeys(keys, "v")).encode()))
    names = [child.tag for child in record]
    assert len(set(names)) == 8
    assert {"a_x0020_b", "a_b", "größe"} <= set(names)
    assert record.tag == "record"


def test_a_character_that_xml_cannot_hold_fails_its_record_alone():
    content, errors = serialized(XmlSerializer, [b"a", b"\x1b[0m", b"\xff", b"b\r\n&"], plain=True)
    assert [record.text for record in ElementTree.fromstring(content)] == ["a", "b\r\n&"]
    assert "U+001B" in errors[1]
    assert list(errors) == [1, 2]


def test_five_hundred_levels_fit():
    assert element(b'{"a":' * 500 + b"1" + b"}" * 500).count("<a>") == 500


keys = st.one_of(st.text(max_size=4), st.text(max_size=2).map("@".__add__), st.just("#text"))
values = st.recursive(
    st.one_of(st.none(), st.integers(), st.text()),
    lambda inner: st.one_of(st.lists(inner, max_size=3), st.dictionaries(keys, inner, max_size=3)),
    max_leaves=8,
)


@given(st.lists(values, max_size=3))
def test_the_document_is_always_well_formed(records):
    content, errors = serialized(XmlSerializer, [json.dumps(record).encode() for record in records])
    assert len(ElementTree.fromstring(content)) == len(records) - len(errors)
    assert all("cannot hold" in error for error in errors.values())
