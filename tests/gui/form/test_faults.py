import shlex

from PySide6.QtWidgets import QApplication

from replay_console.core import Job


def copied_command(operator):
    operator.window.menus.items["Copy as command"].trigger()
    return shlex.split(QApplication.clipboard().text())[1:]


def test_the_marked_rows_the_run_and_the_copied_command_have_the_same_faults(
    operator, server, archive, command
):
    subscriber, (path, lines) = server.subscribe(), archive(12)
    operator.fill(path, server=server.url, interval="0")
    assert not operator.controls.faults.isVisible()
    operator.form.sections["faults"].menu.actions()[0].trigger()
    assert operator.controls.faults.isVisible() and operator.form.fields["seed"].editor.text()
    operator.models.draft.set(fault=["drop=30%", "duplicate=30%"], seed=1)
    operator.wait(lambda: len(operator.records("Fault")) == 12 and ["duplicate"] in operator.records("Fault"))
    copies = [{"": 1, "drop": 0, "duplicate": 2}[fault] for (fault,) in operator.records("Fault")]
    expected = [line for line, count in zip(lines, copies, strict=True) for _ in range(count)]
    assert set(copies) == {0, 1, 2}

    operator.play_through()
    assert subscriber.payloads() == expected
    assert f"drop {copies.count(0)}" in operator.workspace.charts.observed.text()
    assert command(*copied_command(operator)).returncode == 0
    assert subscriber.payloads() == expected * 2
    operator.click(operator.form.sections["faults"].turn_off)
    assert not operator.controls.faults.isVisible()


def test_a_job_with_no_seed_is_copied_with_that_of_its_last_run(operator, server, archive):
    operator.models.draft.load(
        Job(path=str(archive(5)[0]), server=server.url, interval="0", fault=["drop=50%"])
    )
    seed = operator.play_through().seed
    assert copied_command(operator).count("--seed") == 1
    assert str(seed) in copied_command(operator)
    operator.wait(lambda: operator.records("Fault"))
