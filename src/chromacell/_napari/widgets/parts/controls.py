"""Small controls, and ways to lay them out."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from magicgui import widgets
from qtpy.QtCore import QEvent, QLocale, Qt
from qtpy.QtGui import QColor, QIcon, QPixmap
from qtpy.QtWidgets import QBoxLayout, QComboBox, QDoubleSpinBox, QLabel, QWidget
from superqt import QCollapsible

WARNING_COLOR = "#e69f00"


def native(part: Any) -> QWidget:
    """Give the Qt widget of a control. Text becomes a label."""
    if isinstance(part, str):
        return QLabel(part)
    return part.native if isinstance(part, widgets.Widget) else part


class Line(QWidget):
    """Controls in a row or a column. The one at index `stretch` takes the spare room."""

    def __init__(self, direction: Any, *parts: Any, stretch: int | None = None) -> None:
        super().__init__()
        self.box = QBoxLayout(direction, self)
        self.box.setContentsMargins(0, 0, 0, 0)
        self.box.setSpacing(4)
        for index, part in enumerate(parts):
            self.box.addWidget(native(part), int(index == stretch))


row = partial(Line, QBoxLayout.Direction.LeftToRight)
column = partial(Line, QBoxLayout.Direction.TopToBottom)


def heading(text: str) -> QLabel:
    label = QLabel(text)
    label.setStyleSheet("font-weight: bold; padding-top: 4px")
    return label


def plain_text(text: str = "", lines: int = 0) -> QLabel:
    """Make a label that never reads a name as markup. With `lines`, no text changes its size."""
    label = QLabel(text)
    label.setTextFormat(Qt.TextFormat.PlainText)
    label.setWordWrap(True)
    if lines:
        label.setFixedHeight(lines * (label.fontMetrics().lineSpacing() + 1) + 4)
        label.setMinimumWidth(1)
        label.setStyleSheet("padding: 0")
        label.setAlignment(Qt.AlignmentFlag.AlignTop)
    return label


def folded(title: str, *parts: Any) -> QCollapsible:
    """Fold controls away under a title."""
    section = QCollapsible(title)
    section.setDuration(0)
    section.toggleButton().setToolTip("Settings that the usual job does not need.")
    for layout in filter(None, (section.layout(), section.content().layout())):
        layout.setContentsMargins(0, 0, 0, 0)
    section.addWidget(column(*parts))
    section.collapse(animate=False)
    return section


def swatch(color: str) -> QIcon:
    picture = QPixmap(14, 14)
    picture.fill(QColor(color))
    icon = QIcon(picture)
    icon.addPixmap(picture, QIcon.Mode.Selected)
    return icon


def show_value(control: Any, value: Any) -> None:
    """Set a magicgui control, without that counting as the user's doing."""
    if control.value != value:
        with control.changed.blocked():
            control.value = value


class Choice(QComboBox):
    """A drop-down list whose entries change, and that a long one cannot widen.

    magicgui's goes back to its first entries whenever a layer is added.
    """

    def __init__(self, tooltip: str, choose: Callable[[Any], object]) -> None:
        super().__init__()
        self.values: Sequence[Any] = ()
        self._texts: Sequence[str] = ()
        self.setToolTip(tooltip)
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setMinimumContentsLength(4)
        self.setMaxVisibleItems(20)
        self.view().setMinimumWidth(240)
        self.activated.connect(lambda index: choose(self.values[index]))

    def offer(self, values: Sequence[Any], chosen: Any, texts: Sequence[str] | None = None) -> None:
        self.values, texts = values, values if texts is None else texts
        if texts != self._texts:
            self._texts = texts
            self.clear()
            self.addItems(texts)
        self.setCurrentIndex(values.index(chosen) if chosen in values else -1)

    def wheelEvent(self, event: Any) -> None:  # noqa: N802
        event.ignore()  # Scrolling the panel must change nothing.


class NumberBox(QDoubleSpinBox):
    """Takes a point or a comma as the decimal mark, and is ready to be typed over."""

    def __init__(self, tooltip: str, enter: Callable[[float], object], decimals: int = 5) -> None:
        super().__init__()
        self.lineEdit().installEventFilter(self)
        self.setLocale(QLocale.c())
        self.setDecimals(decimals)
        self.setRange(0, 1_000_000)
        self.setButtonSymbols(QDoubleSpinBox.ButtonSymbols.NoButtons)
        self.setStyleSheet("min-width: 40px; padding: 1px 3px")
        self.setKeyboardTracking(False)
        self.setToolTip(tooltip)
        self.valueChanged.connect(enter)
        self._shown: object = None

    def offer(self, value: float, suffix: str, instead: str) -> None:
        """Show a value, or for 0, the text `instead`. What is being typed is left alone."""
        was_refused = self.value() != round(value, self.decimals()) and not self.hasFocus()
        if (value, suffix, instead) != self._shown or was_refused:
            self._shown = value, suffix, instead
            self.blockSignals(True)
            self.setSuffix(suffix)
            self.setSpecialValueText(instead)
            self.setValue(value)
            self.blockSignals(False)

    def textFromValue(self, value: float) -> str:  # noqa: N802
        return f"{value:g}"

    def valueFromText(self, text: str | None) -> float:  # noqa: N802
        return super().valueFromText((text or "").replace(",", "."))

    def validate(self, text: str | None, position: int) -> Any:
        return super().validate((text or "").replace(",", "."), position)

    def eventFilter(self, watched: Any, event: Any) -> bool:  # noqa: N802
        if event.type() == QEvent.Type.MouseButtonRelease:
            self.selectAll()
        return False

    def wheelEvent(self, event: Any) -> None:  # noqa: N802
        event.ignore()
