from replay_console.gui.form.outputs import OutputsDialog


def test_several_outputs_each_get_their_records(operator, server, archive, tmp_path):
    subscriber, (path, lines) = server.subscribe(), archive(4)
    operator.fill(path, server=server.url, interval="0", subject="events.all")
    operator.click(operator.form.destination.outputs)
    dialog = operator.dialog(OutputsDialog)
    operator.click(dialog.add)
    operator.qtbot.keyClicks(dialog.type, "file")
    operator.type(dialog.editors["path"], tmp_path / "odd.out")
    operator.type(dialog.editors["where"], '.type == "b"')
    dialog.accept()
    assert operator.play_through().exit_code == 0
    assert [(one.subject, one.data) for one in subscriber.messages()] == [
        ("events.all", line) for line in lines
    ]
    assert (tmp_path / "odd.out").read_bytes().splitlines() == lines[1::2]
