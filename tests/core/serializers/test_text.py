from replay_console.core.serializers.text import TabbedSerializer, TextSerializer
from tests.support.serializing import serialized


def test_text_and_binary_are_written_as_they_are():
    assert serialized(TextSerializer, [b"a\n  b", b"\xff"], plain=True) == (b"a\n  b\n\xff\n", {})


def test_json_takes_one_line():
    assert serialized(TextSerializer, [b"[\n 1.0\n]"])[0] == b"[1.0]\n"


def test_tabbed_prints_values_as_a_streamwriter_does():
    records = [b'["a b",null,1.10,true,""]', b'{"x":"\\u00e9","y":{"z":1}}', b"7"]
    assert serialized(TabbedSerializer, records)[0].decode() == 'a b\tNULL\t1.10\ttrue\t\né\t{"z":1}\n7\n'
