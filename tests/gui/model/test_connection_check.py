from tests.support.window import run_test


def test_a_test_lists_the_streams_and_offers_their_subjects(operator, server, archive, command):
    command(
        "play", archive(1)[0], "--server", server.url, "--subject", "orders.{type}", "--create-stream", "O"
    )
    operator.fill(server=server.url)
    assert run_test(operator).endswith("1 stream")
    assert operator.form.fields["create_stream"].editor.itemText(0) == "O"
    assert operator.form.fields["subject"].editor.itemText(0) == "orders.replay"


def test_a_test_says_when_no_stream_takes_the_subject_and_when_the_server_has_gone(operator, server, archive):
    shown = operator.form.destination.test_result
    operator.fill(archive(2)[0], server=server.url, jetstream=True, subject="by.{type}", interval="0")
    assert "No stream takes by." in run_test(operator)
    assert shown.property("tone") == "bad"
    operator.fill(create_stream="S")
    assert shown.property("tone") == "good"
    operator.play_through()
    operator.fill(create_stream="")
    operator.wait(lambda: shown.text().endswith("1 stream"))
    operator.fill(subject="other")
    assert "No stream takes other" in shown.text()

    server.kill()
    operator.wait(lambda: shown.text().startswith("Disconnected at"))
    assert shown.property("tone") == "bad"


def test_a_wrong_password_is_named_as_the_cause(operator, secured):
    operator.fill(server=secured.url, user="ops", password="wrong")
    assert "authorization violation" in run_test(operator)
