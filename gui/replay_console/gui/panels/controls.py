"""Start, pause, step and stop, the pace, the destination, and the run's position."""

import re

from PySide6.QtCore import QSize
from PySide6.QtWidgets import QFrame

from replay_console.core import is_sending, output_specs
from replay_console.gui.model import paces, wording
from replay_console.gui.model.draft import PACES
from replay_console.gui.model.models import Models
from replay_console.gui.panels.timeline import TimelineBar
from replay_console.gui.widgets.basic import (
    STRETCH,
    ElidedLabel,
    Label,
    SideBySide,
    button,
    column,
    frame,
    icon,
    row,
)
from replay_console.gui.widgets.editors import LineWithList
from replay_console.gui.widgets.theme import Theme


class Controls(QFrame):
    def __init__(self, models: Models, theme: Theme) -> None:
        super().__init__()
        self.setProperty("look", "card")
        self._models, self._theme = models, theme
        self._state: str | None = None
        self.play = button(
            "Start", models.playback.play_or_pause, "primary", name="Start, pause or resume (Space)"
        )
        self.play.setFixedWidth(self.fontMetrics().horizontalAdvance("Resume") + 62)
        self.step = button("", models.playback.step, name="Send one message (full stop)")
        self.stop = button("", models.player.stop, name="Stop (Ctrl+full stop)")
        self.pace = LineWithList(lambda _: None)
        self.pace.setAccessibleName("Live pace")
        self.pace.setToolTip("The pace, also while playing: 10x, 500/s or flat out")
        self.pace.setFixedWidth(self.fontMetrics().horizontalAdvance("1,000,000/s") + 38)
        self.pace.activated.connect(self._change_pace)
        self.pace.activated.connect(lambda: self.play.setFocus())  # so that Space pauses again
        self.pace.line.returnPressed.connect(self.play.setFocus)
        self.pace.line.editingFinished.connect(self._change_pace)
        self._shown_pace = ""
        for control in (self.play, self.step, self.stop, self.pace):
            control.setFixedHeight(self.fontMetrics().height() + 15)
        self.subject, self.server = ElidedLabel(look="strong"), ElidedLabel(look="small")
        self.status = Label(look="pill")
        self.faults = Label(look="pill")
        self.faults.show_text("Faults on", "bad")
        self.timeline = TimelineBar(models, theme)
        self.position = ElidedLabel("strong", at_right=True)
        self.progress = ElidedLabel("small", at_right=True)

        destination = column(self.subject, self.server, gap=0, margins=(8, 0, 0, 0))
        position = column(self.position, self.progress, gap=0, margins=(0, 0, 6, 0))
        faults, status = (column(STRETCH, pill, STRETCH, gap=0) for pill in (self.faults, self.status))
        buttons = frame(row(self.play, self.step, self.stop, self.pace, faults, STRETCH, gap=6))
        state = row(destination, position, status, gap=6)
        state.setStretch(0, 4)
        state.setStretch(1, 3)
        heading = SideBySide(buttons, frame(state), least_letters=100)
        self._timeline_row = frame(row(self.timeline, self.timeline.tools, gap=4, stretch=self.timeline))
        self.setLayout(
            column(heading, self._timeline_row, gap=6, margins=(10, 8, 10, 4), stretch=self._timeline_row)
        )

        theme.changed.connect(self._show_controls)
        models.player.changed.watch(self._follow_run)
        for signal in (
            models.archive.changed,
            models.index.changed,
            models.server.started,
            models.connections.changed,
            models.playback.changed,
        ):
            signal.connect(self._show_job)

    def _follow_run(self) -> None:
        player = self._models.player
        if player.state != self._state:
            self._state = player.state
            self._show_controls()
            self._show_job()
        self.status.show_text(*wording.status(player.snapshot))
        self._show_pace()
        self._show_position()

    def _show_controls(self) -> None:
        state, colors = self._models.player.state, self._theme.colors
        can_play = is_sending(state) if self._models.player.is_active else bool(self._models.draft.job.paths)
        self.play.setText({"playing": " Pause", "paused": " Resume"}.get(state, " Start"))
        self.play.setEnabled(can_play)
        self.step.setEnabled(can_play)
        self.stop.setEnabled(self._models.player.is_active)
        for control, name, color in (
            (self.play, "pause" if state == "playing" else "play", "white"),
            (self.step, "step", colors.text),
            (self.stop, "stop", colors.text),
        ):
            control.setIcon(icon(name, color, disabled=colors.faint))
            control.setIconSize(QSize(15, 15))

    def _show_job(self) -> None:
        job = self._models.index.job
        self.subject.setText(
            "→  " + ", ".join(self._models.archive.destination(job, output) for output in output_specs(job))
        )
        traits = [output.traits for output in output_specs(job)]
        facts = [self._models.connections.describe(job)] if any(one.is_nats for one in traits) else []
        facts += ["JetStream"] * any(one.is_nats and one.acknowledges for one in traits)
        facts += ["dry run"] * job.dry_run
        self.server.setText("  ·  ".join(facts))
        self.faults.setVisible(bool(job.fault))
        self._timeline_row.setVisible(bool(job.paths))
        self._show_controls()
        self._show_pace()
        self._show_position()

    def _show_pace(self) -> None:
        pace = self._models.playback.pace
        is_timed = pace.speed is not None or self._models.index.job.has_timestamp
        self.pace.suggest(paces.SPEEDS * is_timed + paces.RATES)
        problem = None if self._models.player.is_active else self._models.draft.problem
        text = "" if problem and problem.field in PACES else paces.spell(pace)
        if text != self._shown_pace:
            self._shown_pace = text
            self.pace.show_text(text)

    def _change_pace(self) -> None:
        if (text := self.pace.text()) != self._shown_pace:
            self.pace.show_text(self._shown_pace)  # until the new pace is in force
            self._models.playback.change_pace(text)

    def _show_position(self) -> None:
        sought, player, scale = self._models.playback.sought, self._models.player, self._models.index.scale
        now = scale.by_time(player.snapshot, player.job) if scale else player.snapshot
        if sought and not (player.is_active and now.paused_before):
            self.position.setText(wording.position(*sought))
            self.progress.setText("goes on from here" if player.is_active else "Start plays from here")
        else:
            self.position.setText(wording.position(now.record, now.time))
            self.progress.setText(wording.progress(now))
        self.position.short_text = re.sub(r"^[\d-]+ ", "", self.position.text())  # without the date
        self.progress.short_text = self.progress.text().partition("  ·")[0]
