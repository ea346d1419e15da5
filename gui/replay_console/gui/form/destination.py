"""The form's section for where the messages go."""

from functools import partial

from replay_console.core import units
from replay_console.gui.form.outputs import OutputsDialog
from replay_console.gui.form.section import Section
from replay_console.gui.model import wording
from replay_console.gui.model.connection_check import ConnectionCheck
from replay_console.gui.model.connections import Connections
from replay_console.gui.model.draft import Draft
from replay_console.gui.widgets import dialogs
from replay_console.gui.widgets.basic import Label, Remark, add_choice, button, menu_button


class DestinationSection(Section):
    def __init__(self, draft: Draft, connections: Connections, connection_check: ConnectionCheck) -> None:
        saved = menu_button("Saved", "Saved connections")
        test = button("Test", connection_check.start, "link", name="Test the connection and list its streams")
        outputs = button("Outputs", self._edit_outputs, "link", name="Send to several outputs")
        super().__init__("Destination", saved, test, outputs)
        self._draft, self._connections, self._test = draft, connections, connection_check
        self.test, self.outputs = test, outputs
        self.menu = saved.menu()
        self.menu.aboutToShow.connect(self._list_connections)
        self.test_result = Remark()
        self.ports = Label(look="small", wrap=True)
        self.add(self.test_result)
        self.add(self.ports)
        self.pin(["server", "subject", "jetstream"])
        connection_check.changed.watch(self._show_test_result)
        draft.changed.watch(self._show_ports)

    def _show_test_result(self) -> None:
        text, tone = self._test.result
        self.test_result.show_text(wording.in_form_terms(text), tone)

    def _show_ports(self) -> None:
        job, problem = self._draft.job, self._draft.problem
        self.ports.setVisible(bool(job.ports.outputs))
        if problem and problem.field == "ports":
            self.ports.show_text(str(problem), "bad")
        else:
            outputs = self._draft.outputs
            names = ", ".join(f"{output.name} ({output.type})" for output in outputs)
            self.ports.show_text(f"{units.counted(len(outputs), 'output')}: {names}")

    def _edit_outputs(self) -> None:
        dialogs.show(OutputsDialog(self._draft, self.window()))

    def _list_connections(self) -> None:
        connections = self._connections
        current = connections.name_of(self._draft.job)
        self.menu.clear()
        for name in connections.names:
            add_choice(self.menu, name, partial(connections.use, name), name == current)
        self.menu.addSeparator()
        self.menu.addAction("Save this connection…", partial(self._ask_name, current or ""))
        if current:
            self.menu.addAction("Forget this connection", partial(connections.forget, current))

    def _ask_name(self, name: str) -> None:
        def save(name: str) -> None:
            if name.strip():
                self._connections.save(name.strip())

        dialogs.ask_text(self, "Save the connection", "Name, such as staging:", name, save)
