import tracemalloc
from functools import partial

import pytest

from replay_console.core import Job, play
from replay_console.core.errors import JobError
from replay_console.core.readers.xml.reader import XmlReader
from tests.support.cutting import Growing, read

xml = partial(read, XmlReader)
SHOP = """<shop xmlns="urn:s" xmlns:x="urn:x"><item n="1"/>
<shelf><x:item n="2"><item n="3"/></x:item><!-- <item n="0"/> --></shelf><item n="4"/></shop>"""
LAUGHS = "".join(f'<!ENTITY e{n} "{f"&e{n - 1};" * 10}">' for n in range(1, 12))
BOMB = f'<!DOCTYPE r [<!ENTITY e0 "lol">{LAUGHS}]>'


@pytest.mark.parametrize(
    ("element", "value"),
    [
        ('<e id="007"><a>1</a><b/><a>2</a></e>', {"@id": "007", "a": ["1", "2"], "b": ""}),
        ('<e>\n <a u="m"> 5 </a>\n <b> </b>\n</e>', {"a": {"@u": "m", "#text": " 5 "}, "b": " "}),
        ("<e>a &amp; &#233; <![CDATA[</e> &amp;]]></e>", {"#text": "a & é </e> &amp;"}),
        (
            "<e>one <b>two</b> three<!-- x -->!<i/>\u00a0</e>",
            {"b": "two", "i": "", "#text": "one  three!\u00a0"},
        ),
        ('<e p:k="1" q:k="2" k="3"><p:v>4</p:v><q:v>5</q:v></e>', {"@k": ["1", "2", "3"], "v": ["4", "5"]}),
        ('<e xml:lang="de" t="a>b/>"/>', {"@lang": "de", "@t": "a>b/>"}),
        ("<e/>", {}),
    ],
)
def test_an_element_becomes_an_object(element, value):
    assert xml(f'<r xmlns:p="urn:p" xmlns:q="urn:q">{element}</r>').values == [value]


@pytest.mark.parametrize(
    ("select", "numbers"),
    [
        ("item", "124"),
        ("//item", "124"),
        (".//s:item", "124"),
        ("{urn:s}item", "124"),
        ("/shop/item", "14"),
        ("./item", "14"),
        ("shelf/*", "2"),
        ("/shop//item/item", "3"),
    ],
)
def test_select_takes_a_name_or_a_path(select, numbers):
    assert [record["@n"] for record in xml(SHOP, select=select).values] == list(numbers)


@pytest.mark.parametrize("select", ["$.items[*]", "item[@n=1]", "item/@n", "/"])
def test_a_selector_of_another_kind_is_refused(select):
    with pytest.raises(JobError, match="name or path"):
        XmlReader(Job(select=select))


def test_a_selector_that_matches_nothing_says_so(tmp_path, command):
    (tmp_path / "a.xml").write_text(SHOP)
    result = command("play", "a.xml", "--select", "Item", "--out", "-")
    assert (result.returncode, "matches nothing" in result.stderr) == (1, True)


def test_elements_without_a_root_are_the_records():
    log = '<e n="1"/>\n<e n="2"/>\n'
    assert xml(log).values == [{"@n": "1"}, {"@n": "2"}]
    assert xml(log * 100, select="/*", block_size=5).values == [{"@n": "1"}, {"@n": "2"}] * 100


@pytest.mark.parametrize(
    ("document", "select"),
    [
        ('<?xml version="1.0"?>\n<e n="%d"/>\n', "e"),
        ('\ufeff<?xml version="1.0"?><r><e n="%d"/></r>', None),
        ('<r><e n="%d"/></r>\r\n', "e"),
        ('<!-- x --><e n="%d"></e>', None),
    ],
)
def test_joined_documents_play_as_one(document, select):
    text = "".join(document % n for n in range(5))
    outcome = xml(text, select=select, block_size=3)
    assert (outcome.values, outcome.fault) == ([{"@n": str(n)} for n in range(5)], None)
    for count, mark in outcome.marks:
        assert xml(text, select=select, start=mark).rows == outcome.rows[count:]


def test_a_second_root_that_comes_too_late_to_be_seen_names_both_readings():
    outcome = xml("<r>%s</r><r><e/></r>" % ("<e>1</e>" * 40_000))
    assert len(outcome.values) == 40_000 and "'/*' to send each top element, or '/*/*'" in str(outcome.fault)


def test_the_public_track_has_its_points(shared_data):
    points = xml((shared_data / "cerknicko-jezero.gpx").read_bytes(), select="trkpt").values
    assert (len(points), list(points[0])) == (296, ["@lat", "@lon", "ele", "time"])


@pytest.mark.parametrize("block_size", [1, None])
@pytest.mark.parametrize(
    ("declared", "actual", "text"),
    [
        ("UTF-8", "utf-8-sig", "é"),
        ("ISO-8859-1", "utf-8-sig", "é"),
        ("Shift_JIS", "utf-8-sig", "表"),
        ("ISO-8859-1", "latin-1", "é"),
        ("windows-1252", "cp1252", "€"),
        ("Shift_JIS", "shift_jis", "表"),
        ("UTF-16", "utf-16", "\u010a"),
        ("UTF-16", "utf-16-be", "\u010a"),
        ("UTF-16", "utf-8", "é"),
    ],
)
def test_the_declared_encoding_is_honoured(declared, actual, text, block_size):
    data = f'<?xml version="1.0" encoding="{declared}"?>\n<r><e>{text}</e></r>'.encode(actual)
    assert xml(data, block_size=block_size).values == [{"#text": text}]


def test_the_option_overrides_the_declaration():
    data = '<?xml version="1.0" encoding="UTF-8"?><r><e>é</e></r>'.encode("latin-1")
    assert "--encoding" in xml(data).failures[0][2]
    assert xml(data, encoding="latin-1").values == [{"#text": "é"}]
    assert "--encoding" in str(xml('<?xml version="1.0" encoding="klingon"?><r/>').fault)


def test_a_malformed_record_fails_alone_and_can_be_read_again():
    outcome = xml(
        '\n<?xml version="1.0"?>\n<r xmlns:p="u">\n<e>1</e>\n<e><p:a>&</p:a></e>\n<e><b></e>\n<e>4</e></r>'
    )
    assert outcome.values == [{"#text": "1"}, {"#text": "4"}]
    assert [row[:2] for row in outcome.failures] == [(5, b"<e><p:a>&</p:a></e>"), (6, b"<e><b></e>")]
    repaired = xml(outcome.prologue + b"<e><p:a>&amp;</p:a></e>", select="/r/e")
    assert (repaired.values, repaired.fault) == ([{"a": "&"}], None)


@pytest.mark.parametrize(
    ("rest", "cause"),
    [("<e>2", "ends before"), ("", "ends before </r>"), ("</q>", "mismatched"), ("<", "ends")],
)
def test_the_records_before_a_fault_are_delivered(rest, cause):
    outcome = xml(f"<r>\n<e>1</e>\n{rest}")
    assert (outcome.values, cause in str(outcome.fault), outcome.fault.line) == ([{"#text": "1"}], True, 3)


def test_an_empty_file_has_no_records_and_other_text_is_refused():
    assert (xml(" \n").rows, xml(" \n").fault) == ([], None)
    assert "not valid XML" in str(xml('{"a":1}').fault)


def test_internal_entities_and_defaults_are_applied():
    doctype = '<!DOCTYPE r [<!ENTITY co "<n>A &#38;amp; B</n>"><!ATTLIST e k CDATA "d">]>'
    assert xml(f"{doctype}<r><e>&co;</e></r>").values == [{"@k": "d", "n": "A & B"}]
    assert "holds elements" in str(xml(f"{doctype}<r>&co;</r>").fault)


def test_external_entities_are_never_loaded(tmp_path):
    (tmp_path / "note").write_text("private")
    (tmp_path / "dtd").write_text('<!ENTITY y "private">')
    doctype = f'<!DOCTYPE r SYSTEM "{tmp_path}/dtd" [<!ENTITY x SYSTEM "{tmp_path}/note">]>'
    outcome = xml(f'{doctype}<r><e>&x;</e><e k="&y;"/><e>1</e>&x;</r>')
    assert outcome.values == [{"#text": "1"}]
    assert ["never loaded" in error for _, _, error in outcome.failures] == [True, False]
    assert "never loaded" in str(outcome.fault)


@pytest.mark.parametrize(
    ("prolog", "record", "cause"),
    [
        (BOMB, "<e>&e11;</e>", "entities expand"),
        (BOMB, '<e k="&e11;"/>', "entities expand"),
        (BOMB, f"<e>{'&e4;' * 20_000}</e>", "entities expand"),
        ('<!DOCTYPE r [<!ENTITY a "&a;&a;">]>', "<e>&a;</e>", "entities expand"),
        ("", "<e>{}</e>", "--max-record-size"),
        ("", '<e k="{}"/>', "--max-record-size"),
        ("", "<e><![CDATA[</e>{}]]></e>", "--max-record-size"),
        ("", f"<e>{'<a>' * 600}{'</a>' * 600}</e>", "nested"),
        ("", f"{'<e>' * 5000}{'</e>' * 5000}", "nested"),
    ],
    ids=["bomb", "attribute bomb", "wide bomb", "cycle", "text", "attribute", "cdata", "deep", "same_name"],
)
def test_a_record_past_a_limit_fails_alone_in_bounded_memory(prolog, record, cause):
    data = f"{prolog}<r><e>1</e>{record.format('x' * 20_000_000)}<e>3</e></r>".encode()
    tracemalloc.start()
    outcome = xml(data, max_record_size="200kB")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    [(_, _, error)] = outcome.failures
    assert (outcome.values, cause in error, peak < 8_000_000) == (
        [{"#text": "1"}, {"#text": "3"}],
        True,
        True,
    )


def test_huge_entities_or_endless_nesting_outside_the_records_fails_the_file():
    assert "amplification" in str(xml(f"{BOMB}<r>&e11;</r>").fault)
    assert "nested" in str(xml("<a>" * 100_000, select="e").fault)


def test_five_hundred_levels_work():
    [payload] = xml(f"<r>{'<a>' * 500}x{'</a>' * 500}</r>").payloads
    assert payload == b'{"a":' * 499 + b'"x"' + b"}" * 499


def test_a_half_written_element_waits():
    file = Growing(XmlReader)
    assert file.append(b"<r><e>1</") == []
    assert file.append(b"e><e>\xc3") == [{"#text": "1"}]
    assert file.append(b"\xbc</e>")[1:] == [{"#text": "ü"}]


@pytest.mark.parametrize("workers", [1, 2])
def test_a_document_reaches_nats_in_order(tmp_path, server, workers):
    events = "".join(f'<event id="{n}"><note>{"v" * 50}</note></event>\n' for n in range(8000))
    (tmp_path / "a.xml").write_text(f"<events>{events}</events>")
    subscriber = server.subscribe()
    play(Job(path=str(tmp_path), server=server.url, interval="0", workers=workers))
    assert subscriber.payloads() == [b'{"@id":"%d","note":"%b"}' % (n, b"v" * 50) for n in range(8000)]


def test_a_million_open_tags_build_no_tree():
    data = b"<r><e>" + b"<a>" * 1_000_000 + b"</e><e/></r>"
    tracemalloc.start()
    outcome = xml(data)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (outcome.values, "nested" in outcome.failures[0][2], peak < 50_000_000) == ([{}], True, True)


@pytest.mark.parametrize("root", ["<r>", '<r xmlns:p="">'])
def test_every_record_of_a_block_may_fail(root):
    outcome = xml(f"{root}{'<e>too long</e>' * 5}{'<p:e/>' * 5}</r>", max_record_size=8)
    assert (outcome.values, len(outcome.failures)) == ([], 10)
