"""A form for any settings class, made from its fields and its docstring."""

from collections.abc import Iterable, Mapping
from dataclasses import Field, fields, replace
from typing import Any, Generic, Literal, TypeVar, get_args, get_origin

from docstring_parser import parse
from magicgui import widgets

from chromacell.settings import Settings

SettingsType = TypeVar("SettingsType", bound=Settings)


class SettingsForm(widgets.Container, Generic[SettingsType]):
    """A control per field of `settings`, or per field named in `only`. ``changed`` fires on edits.

    A number that may be None shows "auto" below its least value. `labels` renames controls.
    """

    def __init__(
        self,
        settings: SettingsType,
        only: Iterable[str] | None = None,
        labels: Mapping[str, str] | None = None,
    ) -> None:
        shown = {field.name: field for field in fields(settings)}
        self._fields = [shown[name] for name in (shown if only is None else only)]
        self._base = settings
        tips = {p.arg_name: p.description for p in parse(type(settings).__doc__ or "").params}
        controls = [_control(field) for field in self._fields]
        for field, control in zip(self._fields, controls, strict=True):
            control.name = f"{field.name}_control"
            label = (labels or {}).get(field.name, field.name.replace("_", " ").capitalize())
            setattr(control, "text" if field.type is bool else "label", label)
            control.tooltip = " ".join((tips.get(field.name) or "").split())
        super().__init__(widgets=controls)
        self.margins = (0, 0, 0, 0)
        self.load(settings)

    def control(self, name: str) -> Any:
        return self[f"{name}_control"]

    def read(self, base: SettingsType | None = None) -> SettingsType:
        """Give the settings as shown, with the other fields from `base`."""
        values = {field.name: _read(field, self.control(field.name)) for field in self._fields}
        return replace(base or self._base, **values)

    def load(self, settings: SettingsType) -> None:
        """Show other settings, without firing ``changed``."""
        self._base = settings
        with self.changed.blocked():
            for field in self._fields:
                control, value = self.control(field.name), getattr(settings, field.name)
                if isinstance(control, widgets.LineEdit):
                    value = value or ""
                control.value = control.min if value is None else value


def _control(field: Field[Any]) -> Any:
    kinds = {field.type, *get_args(field.type)}
    if get_origin(field.type) is Literal:
        return widgets.ComboBox(choices=get_args(field.type))
    if "choices" in field.metadata:
        return widgets.ComboBox(choices=field.metadata["choices"])
    if get_origin(field.type) is tuple:
        return widgets.ComboBox(
            choices=[(f"{side} × {side}", (side, side)) for side in range(2, 9)]
        )
    if bool in kinds:
        return widgets.CheckBox()
    if "min" not in field.metadata:
        return widgets.LineEdit()
    low, high = field.metadata["min"], field.metadata["max"]
    step = field.metadata.get("step", 1 if int in kinds else 0.01 if high <= 1 else 0.1)
    optional = type(None) in kinds
    if 0 < low < step:
        low = step
    if int not in kinds and high <= 1 and not optional:
        return widgets.FloatSlider(value=low, min=low, max=high, step=step)
    # magicgui's box for whole numbers cannot show a text in place of its least value.
    box_type = widgets.SpinBox if int in kinds and not optional else widgets.FloatSpinBox
    box = box_type(value=low, min=low - step * optional, max=high, step=step)
    box.native.setKeyboardTracking(False)
    if optional:
        box.native.setSpecialValueText("auto")
    if optional and int in kinds:
        box.native.setDecimals(0)
    return box


def _read(field: Field[Any], control: Any) -> Any:
    if type(None) not in get_args(field.type):
        return control.value
    if "min" in field.metadata:
        value = round(control.value) if int in get_args(field.type) else control.value
        return None if value < field.metadata["min"] else value
    return control.value or None
