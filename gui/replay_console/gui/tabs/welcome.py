"""What a window with no archive shows."""

from functools import partial

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QFrame

from replay_console.gui.form.saving import before_leaving_job
from replay_console.gui.form.source import add_files
from replay_console.gui.model.models import Models
from replay_console.gui.widgets.basic import STRETCH, Label, button, column, row
from replay_console.resources import resource

RECENT_SHOWN = 4


class Welcome(QFrame):
    def __init__(self, models: Models) -> None:
        super().__init__()
        picture = Label()
        picture.setPixmap(QIcon(str(resource("icon.svg"))).pixmap(QSize(76, 76)))
        title = Label("Drop an archive here", "figure")
        formats = Label(
            "JSON, JSON lines, CSV, XML, Parquet, text logs and captures, compressed or not",
            "muted",
            wrap=True,
        )
        self.choose = button("Choose files…", lambda: add_files(self, models.draft))
        self.sample = button(
            "Try the sample", partial(before_leaving_job, self, models, models.try_sample), "primary"
        )
        aside = Label("The sample plays into a private NATS server on this machine.", "small", wrap=True)
        self.monitor = button("Or watch and record what a server carries now", None, "link")
        recent = [
            button(
                file.name.replace("&", "&&"),
                partial(before_leaving_job, self, models, partial(models.job_files.open, file)),
                "link",
                name=f"Open {file}",
            )
            for file in models.job_files.recent[:RECENT_SHOWN]
        ]
        for label in (picture, title, formats, aside):
            label.setAlignment(Qt.AlignmentFlag.AlignCenter)
        buttons = row(STRETCH, self.sample, self.choose, STRETCH, margins=(0, 14, 0, 2))
        layout = column(STRETCH, picture, title, formats, buttons, aside, row(STRETCH, self.monitor, STRETCH))
        if recent:
            layout.addLayout(
                row(STRETCH, Label("Recent jobs", "small"), *recent, STRETCH, margins=(0, 22, 0, 0))
            )
        layout.addStretch(1)
        self.setLayout(layout)
