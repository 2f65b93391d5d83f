"""A form for any settings class, made from its fields and its docstring."""

from collections.abc import Callable, Mapping
from dataclasses import Field, fields
from functools import partial
from typing import Any, Literal, get_args, get_origin

from docstring_parser import parse
from magicgui import widgets
from qtpy.QtWidgets import QGridLayout, QLabel, QWidget

from chromacell._napari.widgets.parts.controls import show_value
from chromacell.learning.settings import CHOICE_NAMES
from chromacell.settings import Settings


class SettingsForm(QWidget):
    """A magicgui control for each field of a settings class that `labels` names.

    Parameters
    ----------
    enter
        Takes the field that the user changed, with its value, as a keyword.
    across
        How many fields stand side by side.
    """

    def __init__(
        self,
        kind: type[Settings],
        labels: Mapping[str, str],
        enter: Callable[..., object],
        across: int = 1,
    ) -> None:
        super().__init__()
        self._fields = {field.name: field for field in fields(kind) if field.name in labels}
        self.controls = {name: _control(self._fields[name]) for name in labels}
        tips = {each.arg_name: each.description for each in parse(kind.__doc__ or "").params}
        grid = QGridLayout(self)
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setSpacing(4)
        for index, (name, control) in enumerate(self.controls.items()):
            line, place = divmod(index, across)
            control.tooltip = " ".join((tips.get(name) or "").split())
            control.changed.connect(partial(self._on_change, enter, name))
            if isinstance(control, widgets.CheckBox):
                control.text = labels[name]
                grid.addWidget(control.native, line, 2 * place, 1, 2)
            else:
                grid.addWidget(QLabel(labels[name]), line, 2 * place)
                grid.addWidget(control.native, line, 2 * place + 1)
            grid.setColumnStretch(2 * place + 1, 1)

    def load(self, settings: Settings, chosen: Mapping[str, Any] = {}) -> None:
        """Show settings. Beside one that is on "auto" stands what was `chosen` for it."""
        for name, control in self.controls.items():
            value = getattr(settings, name)
            if isinstance(control, widgets.LineEdit):
                if not control.native.hasFocus():
                    show_value(control, value or "")
                continue
            show_value(control, control.min if value is None else value)
            meant = chosen.get(name) if value in (None, "auto") else None
            text = "auto" if meant is None else f"auto: {CHOICE_NAMES.get(meant, meant)}"
            if type(None) in get_args(self._fields[name].type):
                control.native.setSpecialValueText(text)
            elif "auto" in getattr(control, "choices", ()):
                control.native.setItemText(control.choices.index("auto"), text)

    def _on_change(self, enter: Callable[..., object], name: str, value: Any) -> None:
        field = self._fields[name]
        if type(None) in get_args(field.type) and "min" in field.metadata:
            value = round(value) if int in get_args(field.type) else value
            value = None if value < field.metadata["min"] else value
        enter(**{name: None if value == "" else value})


def _control(field: Field[Any]) -> Any:
    kinds = {field.type, *get_args(field.type)}
    if get_origin(field.type) in (Literal, tuple):
        named = [(CHOICE_NAMES.get(value, value), value) for value in get_args(field.type)]
        grids = [(f"{side} × {side}", (side, side)) for side in range(2, 9)]
        box: Any = widgets.ComboBox(choices=named if get_origin(field.type) is Literal else grids)
        box.native.setMinimumWidth(60)
        return box
    if bool in kinds:
        return widgets.CheckBox()
    if "min" not in field.metadata:
        return widgets.LineEdit()
    low, high = field.metadata["min"], field.metadata["max"]
    step = field.metadata.get("step", 1 if int in kinds else 0.01 if high <= 1 else 0.1)
    optional, low = type(None) in kinds, step if 0 < low < step else low
    # magicgui's box for whole numbers cannot show a text in place of its least value.
    box_type = widgets.SpinBox if int in kinds and not optional else widgets.FloatSpinBox
    box = box_type(value=low, min=low - step * optional, max=high, step=step)
    box.native.setKeyboardTracking(False)
    box.native.setStyleSheet("min-width: 45px")
    if box_type is widgets.FloatSpinBox:
        box.native.setDecimals(0 if step >= 1 else 1 if step >= 0.1 else 2)
    return box
