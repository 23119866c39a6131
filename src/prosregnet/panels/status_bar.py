"""Every panel's status line: what is happening, how far it is, and Cancel."""

import qt

ERROR_STYLE = "background: #fde7e9; color: #8a1220; border: 1px solid #c4314b; padding: 6px"
WARNING_STYLE = "background: #fff4ce; color: #4d3b00; border: 1px solid #c19c00; padding: 6px"


class StatusBar:
    def __init__(self) -> None:
        self.error = ""
        self.label = qt.QLabel()
        self.label.wordWrap = True
        self.label.textFormat = qt.Qt.PlainText
        self.label.textInteractionFlags = qt.Qt.TextSelectableByMouse
        self.bar = qt.QProgressBar()
        self.cancel_button = qt.QPushButton("Cancel")
        self.widget = qt.QWidget()
        grid = qt.QGridLayout(self.widget)
        grid.setContentsMargins(0, 0, 0, 0)
        grid.addWidget(self.label, 0, 0, 1, 2)
        grid.addWidget(self.bar, 1, 0)
        grid.addWidget(self.cancel_button, 1, 1)
        self.show_idle()

    def show_progress(self, fraction: float, message: str) -> None:
        self.show_message(message)
        self.bar.value = round(100 * fraction)
        self.bar.visible = self.cancel_button.visible = True

    def show_idle(self) -> None:
        self.bar.visible = self.cancel_button.visible = False
        if not self.error:
            self.show_message("")

    def show_message(self, text: str) -> None:
        self.error = ""
        self.label.text, self.label.styleSheet, self.label.visible = text, "", bool(text)

    def show_warning(self, text: str) -> None:
        self.show_message(text)
        self.label.styleSheet = WARNING_STYLE

    def show_error(self, text: str) -> None:
        self.error = text
        self.label.text, self.label.styleSheet, self.label.visible = text, ERROR_STYLE, True
