import json

from tests.support.window import FIRST_FAILED_PAYMENT, NIGHT, marks, numbers, paused_before, wheel


def test_a_note_points_out_records_that_may_be_cut_wrongly(operator, shared_data):
    notes = operator.tabs.records.notes
    operator.fill(shared_data / "earthquakes.json")
    operator.wait(lambda: "set “Select” to $.features[*]" in notes.text())
    operator.fill(select="$.features[*]")
    operator.wait(lambda: (operator.models.index.records or 0) > 100)
    operator.wait(lambda: "Select" not in notes.text())

    operator.fill(shared_data / "kafka", select="")
    operator.wait(lambda: "“Record start”" in notes.text())


def test_replay_last_night_from_just_before_the_first_500_on_pay_and_show_that_message(
    operator, night, server, tmp_path
):
    subscriber, first = server.subscribe(), FIRST_FAILED_PAYMENT
    operator.fill(tmp_path / "logs", server=server.url)
    operator.click(operator.tabs.records.use_times)
    operator.wait(lambda: operator.records("Time (UTC)"))
    operator.models.playback.change_pace("600x")

    operator.find("jq", '.status == 500 and .path == "/pay"')
    operator.key("Return")
    inspector = operator.inspects(first)
    assert inspector.shown.payload == night[first - 1]
    assert operator.tabs.records.find_bar.count.text() == "1 of 56"

    for key in ("Ctrl+B", "Esc", "Up", "Up", "Up"):
        operator.key(key)
    operator.inspects(first - 3)
    operator.key("Ctrl+R")
    paused_before(operator, first)
    assert subscriber.payloads(3) == night[first - 4 : first - 1]
    assert operator.inspects(first).shown.payload == night[first - 1]

    operator.key(".")
    assert subscriber.payloads(4) == night[first - 4 : first]
    operator.wait(
        lambda: [n for n, mark in marks(operator).items() if mark] == list(range(first - 3, first + 1))
    )


def test_the_rows_are_the_merged_files_and_any_of_them_can_be_reached(browsing, night):
    assert [text.encode() for (text,) in browsing.records("Record")][:4] == night[:4]
    browsing.key("End")
    assert browsing.inspects(6000).facts.text().splitlines()[0].endswith("b.jsonl.gz:3000")
    for place, number in (("2,500", 2500), ("02:10", 600), (NIGHT + 77, 77)):
        browsing.go_to(place)
        assert browsing.inspects(number).shown.payload == night[number - 1]
        browsing.wait(lambda number=number: number in numbers(browsing))
    for place, cause in (("7000", "ends before"), ("soon", "is not a time")):
        browsing.go_to(place)
        browsing.wait(lambda cause=cause: cause in browsing.notice)

    browsing.tabs.records.table.scroll_bar.setValue(3000)
    browsing.wait(lambda: numbers(browsing)[0] == 3001)
    wheel(browsing.tabs.records.table.viewport(), -1)
    browsing.wait(lambda: numbers(browsing)[0] == 3004)


def test_the_rows_and_find_work_before_the_archive_is_indexed(operator, archive, monkeypatch):
    monkeypatch.setattr(operator.models.index._indexing, "start", lambda work: work.close())
    operator.fill(archive(500)[0])
    operator.inspects(1)
    operator.find("Text", '"n": 498,')
    operator.key("Return")
    operator.inspects(499)
    operator.wait(lambda: numbers(operator)[-1] == 500)
    assert (operator.models.index.records, operator.models.browser.pages.count) == (None, 500)


def test_the_rows_follow_a_change_of_where_and_a_click_on_the_timeline(browsing):
    browsing.fill(where=".ms == 699")
    browsing.wait(lambda: numbers(browsing) == list(range(699, 6000, 700)))
    browsing.key("F4")
    browsing.wait(lambda: list(marks(browsing).values()).count("left out") > 10)
    browsing.fill(where="")
    browsing.click_timeline(0.5)
    browsing.wait(lambda: 3000 in numbers(browsing) and set(marks(browsing).values()) == {""})


def test_a_half_typed_filter_does_not_stop_the_browsing(browsing):
    browsing.fill(where=".ms ==")
    browsing.wait(lambda: browsing.form.fields["where"].has_error)
    browsing.go_to(3000)
    browsing.inspects(3000)
    browsing.wait(lambda: 3000 in numbers(browsing))


def test_the_rows_follow_the_playhead_until_the_user_scrolls(browsing):
    browser = browsing.models.browser
    browsing.fill(interval="5ms")
    browsing.start()
    browsing.wait(lambda: numbers(browsing)[0] > 1 and "sent" in marks(browsing).values())
    wheel(browsing.tabs.records.table.viewport(), 3000)
    reached = browsing.models.player.snapshot.record
    browsing.wait(lambda: browsing.models.player.snapshot.record > reached + 100)
    assert (browser.is_following, numbers(browsing)[0]) == (False, 1)
    browsing.key("Ctrl+L")
    browsing.wait(lambda: numbers(browsing)[0] > reached)


def test_files_that_changed_are_read_again_on_request(operator, archive):
    operator.fill(archive(3)[0])
    operator.wait(lambda: operator.models.index.records == 3 and numbers(operator))
    archive(5)
    operator.key("F5")
    operator.wait(lambda: numbers(operator) == [1, 2, 3, 4, 5])


def test_a_stream_is_browsed_with_the_job_s_login_once_its_address_is_whole(operator, start_server, archive):
    secured, (path, lines) = start_server("authorization { user: ops, password: s3cret }"), archive(3)
    operator.fill(path, server=secured.url, user="ops", password="s3cret", create_stream="S", interval="0")
    operator.play_through()
    operator.fill(create_stream="", subject="copy", server=secured.url)
    operator.models.draft.set(path="stream:S")
    operator.qtbot.wait(600)
    assert not operator.records("Record")
    operator.key("Tab")
    operator.wait(lambda: operator.records("Record") == [[line.decode()] for line in lines])


def test_a_masked_value_is_not_in_the_rows_the_inspector_or_an_export(operator, tmp_path):
    (tmp_path / "users.jsonl").write_text('{"email":"ada@example.org","plan":"pro"}\n' * 2)
    operator.fill(tmp_path / "users.jsonl", out=tmp_path / "out.jsonl")
    operator.wait(lambda: "ada@" in str(operator.records("Record")))
    operator.models.draft.set(mask=["email"])
    operator.wait(lambda: operator.records("Record") and "ada@" not in str(operator.records("Record")))
    masked = operator.records("Record")[0][0]
    assert json.loads(masked)["plan"] == "pro"
    operator.wait(
        lambda: (shown := operator.tabs.records.inspector.shown) and shown.payload.decode() == masked
    )

    operator.find("Text", "ada@")
    assert operator.tabs.records.find_bar.count.text() == "No match"
    operator.find("Text", "pro")
    operator.key("Ctrl+Shift+E")
    operator.choose(tmp_path / "found.jsonl")
    operator.wait(lambda: operator.notice.startswith("Wrote 2 records"))
    assert (tmp_path / "found.jsonl").read_text().splitlines() == [masked] * 2


def test_a_filter_on_a_masked_field_shows_the_rows_that_it_keeps(operator, server, tmp_path):
    (tmp_path / "users.jsonl").write_text('{"email":"ada@example.org"}\n{"email":"bob@example.org"}\n')
    operator.fill(tmp_path / "users.jsonl", server=server.url)
    operator.models.draft.set(where='.email == "ada@example.org"')
    operator.models.draft.set(mask=["email"])
    operator.wait(lambda: marks(operator) == {1: "", 2: "left out"})
    assert operator.models.search.matches is None
