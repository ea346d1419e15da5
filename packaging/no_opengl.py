"""Stands in for PySide6's two OpenGL modules, 10 MB that pyqtgraph imports and our charts never use."""

from PySide6.QtWidgets import QWidget


class QOpenGLWidget(QWidget):
    def __init__(self, *_: object) -> None:
        raise NotImplementedError("the app is built without OpenGL")
