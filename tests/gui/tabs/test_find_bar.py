from tests.support.window import numbers


def test_find_steps_through_matches_and_hides_the_rest_without_changing_the_job(browsing, night, tmp_path):
    job, bar = browsing.models.draft.job, browsing.tabs.records.find_bar
    found = [n for n, line in enumerate(night, 1) if b'"/cart", "status": 5' in line]
    browsing.find("Regex", r'/CART", "status": 5\d\d')
    for key, number in (
        ("Return", found[0]),
        ("F3", found[1]),
        ("Shift+F3", found[0]),
        ("Shift+F3", found[-1]),
    ):
        browsing.key(key)
        browsing.inspects(number)
    browsing.wait(lambda: [mark.record for mark in browsing.controls.timeline.match_marks] == found)
    browsing.key("F4")
    browsing.wait(lambda: numbers(browsing) == found)
    assert browsing.models.draft.job == job

    browsing.key("Ctrl+Shift+E")
    browsing.choose(tmp_path / "found.jsonl")
    browsing.wait(lambda: browsing.notice.startswith(f"Wrote {len(found)} records"))
    assert (tmp_path / "found.jsonl").read_bytes().splitlines() == [night[n - 1] for n in found]
    browsing.click(bar.case)
    browsing.wait(lambda: bar.count.text() == "No match" and not numbers(browsing))


def test_a_search_used_as_a_filter_decides_what_is_sent(browsing, night, server):
    subscriber = server.subscribe()
    browsing.find("Text", '"status": 500')
    browsing.key("Shift+F4")
    browsing.play_through()
    assert subscriber.payloads() == [line for line in night if b'"status": 500' in line]


def test_a_wrong_query_is_explained_and_an_endless_one_can_be_cancelled(browsing):
    bar = browsing.tabs.records.find_bar
    browsing.find("Regex", "(")
    assert "cannot be used" in bar.error.text()
    browsing.models.search.find("jq", "last(repeat(.)) == 1")
    browsing.qtbot.wait(500)
    assert bar.cancel.isVisible()
    browsing.key("Esc")
    assert not bar.cancel.isVisible()
    browsing.find("jq", ".ms == 0")
    assert bar.count.text() == "8 found"
