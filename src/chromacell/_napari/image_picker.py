"""The one place to choose the image, its channels, its axes and its pixel size."""

from functools import partial
from itertools import cycle
from typing import Any

from magicgui import widgets
from qtpy.QtCore import QEvent, QLocale
from qtpy.QtWidgets import (
    QComboBox,
    QDoubleSpinBox,
    QFileDialog,
    QGridLayout,
    QLabel,
    QMenu,
    QWidget,
)

from chromacell._napari import corrections
from chromacell._napari.background import after_pause
from chromacell._napari.image_layers import CHANNEL_COLORS
from chromacell._napari.panel import Panel, row
from chromacell._napari.reader import open_images
from chromacell._napari.view import frame
from chromacell.image import UNNAMED_AXIS


class ImagePicker(QWidget):
    """Shows and changes the session's chosen image, so that all widgets agree on it."""

    def __init__(self, panel: Panel) -> None:
        super().__init__()
        self._panel, self._session = panel, panel.session
        self.images = narrow_combo("The image to work on. Each image keeps its own drawing.")
        self.axes = narrow_combo("How the image's axes are read. Correct it here if it is wrong.")
        self.channels = widgets.PushButton(tooltip="Which layers are channels of this image.")
        self.open_button = panel.button(
            "Open…", "Open images with their channels, axes and pixel size.", self._open
        )
        self.pixel_size = _length_box("The width of a pixel. With it, cells are measured in µm.")
        self.z_step = _length_box("The distance between planes.")
        self._z_label = QLabel("Z step")
        self._menu = QMenu(self)
        self.channels.native.setMenu(self._menu)
        layout = QGridLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(4)
        layout.setColumnStretch(1, 1)
        rows = {
            "Image": row(self.images, self.open_button, stretch=0),
            "Axes": row(self.axes, self.channels, stretch=0),
            "Pixel": row(self.pixel_size, self._z_label, self.z_step),
        }
        for index, (label, controls) in enumerate(rows.items()):
            layout.addWidget(QLabel(label), index, 0)
            layout.addWidget(controls, index, 1)
        self.images.activated.connect(self.choose)
        self.axes.activated.connect(self._name_axes)
        self.pixel_size.valueChanged.connect(self._set_pixel_size)
        self.z_step.valueChanged.connect(self._set_z_step)
        self._menu.aboutToShow.connect(self._list_channels)
        self._session.changed.connect(self._show)
        self._session.sources_changed.connect(self._show)
        self._shown: object = None
        self._newest = after_pause(0, panel.guarded(self._welcome), self)
        self._session.changed.connect(self._on_change)
        self._answers: corrections.Answers = self._session.part(corrections.Answers)
        self._framed = self._extent()
        self._show()

    def choose(self, index: int) -> None:
        self._session.select(self._session.sources[index])

    def _on_change(self) -> None:
        self._newest.start()

    def _welcome(self) -> None:
        """Once a file's layers have all arrived, reuse earlier answers and bring it into view."""
        if self._answers.reuse():
            self._panel.status.say(
                "The axes and pixel size are as you gave them for images like this."
            )
        source = self._session.source
        if source and UNNAMED_AXIS not in source.image.axes and self._extent() != self._framed:
            frame(self._session.viewer, source)
            self._framed = self._extent()

    def _extent(self) -> object:
        source = self._session.source
        return source and (source.image.label_axes, source.layers[0].extent.world.tolist())

    def _open(self) -> None:
        from chromacell.io.formats.detect import IMAGE_SUFFIXES

        filters = f"Images ({' '.join(f'*{suffix}' for suffix in IMAGE_SUFFIXES)});;All files (*)"
        paths, _ = QFileDialog.getOpenFileNames(
            self, "Open images", str(self._panel.folder), filters
        )
        open_images(self._session.viewer, paths)

    def _show(self) -> None:
        sources, source, image = self._session.sources, self._session.source, self._session.image
        state = [other.name for other in sources], image
        if state == self._shown:
            return
        self._shown = state
        for control in (self.images, self.axes, self.pixel_size):
            control.setEnabled(source in sources)
        self.images.clear()
        self.images.addItems(state[0])
        self.axes.clear()
        deep = image is not None and "Z" in image.axes
        self._z_label.setVisible(deep)
        self.z_step.setVisible(deep)
        self.channels.native.setVisible(len(self._possible_channels()) > 1)
        if source is None or image is None or source not in sources:
            return
        self.images.setCurrentIndex(sources.index(source))
        self.channels.text = f"{len(source.layers)} channel{'s' * (len(source.layers) > 1)}"
        for axes in corrections.axis_choices(image):
            self.axes.addItem(corrections.describe_axes(axes, image.data.shape), axes)
        self.axes.setStyleSheet("border: 1px solid #e69f00" if UNNAMED_AXIS in image.axes else "")
        for box, axis in ((self.pixel_size, "X"), (self.z_step, "Z")):
            box.blockSignals(True)
            box.setValue(image.spacing.get(axis, 0))
            box.blockSignals(False)

    def _possible_channels(self) -> list[Any]:
        source = self._session.source
        layers = [layer for other in self._session.sources for layer in other.layers]
        return [layer for layer in layers if source and source.fits(layer)]

    def _list_channels(self) -> None:
        self._menu.clear()
        chosen = self._session.source.layers if self._session.source else []
        for layer in self._possible_channels():
            action = self._menu.addAction(layer.name.replace("&", "&&"))
            action.setCheckable(True)
            action.setChecked(layer in chosen)
            action.setEnabled(chosen != [layer])
            action.toggled.connect(partial(self.use_channel, layer))

    def use_channel(self, layer: Any, used: bool) -> None:
        if source := self._session.source:
            kept = [other for other in source.layers if other is not layer]
            channels = [*kept, layer] if used else kept
            # The order is the one in which the layers lie, whatever the order of the clicks.
            channels.sort(key=self._session.viewer.layers.index)
            self._session.set_channels(source, channels)
            for channel, color in zip(channels, cycle(CHANNEL_COLORS)):
                if len(channels) > 1 and channel.blending == "translucent":
                    channel.blending, channel.colormap = "additive", color

    def _name_axes(self, index: int) -> None:
        source, axes = self._session.source, self.axes.itemData(index)
        if source is None or axes == source.image.axes:
            return
        with self._panel.explaining():
            self._report(f"The axes are {axes}", self._answers.give(source, axes))
        self._shown = None
        self._show()

    def _set_pixel_size(self, width: float) -> None:
        known = self._session.image.spacing if self._session.image else {}
        typed = {"Y": width * known.get("Y", 1) / known.get("X", 1), "X": width}
        self._calibrate(typed, f"A pixel is {width:g} µm" if width else "Sizes are in pixels")

    def _set_z_step(self, step: float) -> None:
        self._calibrate({"Z": step}, f"The Z step is {f'{step:g} µm' if step else 'unknown'}")

    def _calibrate(self, typed: dict[str, float], change: str) -> None:
        if source := self._session.source:
            sizes = {**source.image.spacing, **typed}
            spacing = {axis: size for axis, size in sizes.items() if size}
            self._report(change, self._answers.give(source, spacing))

    def _report(self, change: str, others: int) -> None:
        where = f" in this image and in {others} more of the same size" if others else ""
        self._panel.status.say(f"{change}{where}.")


def narrow_combo(tooltip: str) -> QComboBox:
    """Make a drop-down list that a long name cannot widen."""
    combo = QComboBox()
    combo.setToolTip(tooltip)
    combo.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
    combo.setMinimumContentsLength(8)
    combo.view().setMinimumWidth(260)
    return combo


class _LengthBox(QDoubleSpinBox):
    """Takes a point or a comma as the decimal mark, and is ready to be typed over."""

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
        event.ignore()  # Scrolling the panel must not change the calibration.


def _length_box(tooltip: str) -> QDoubleSpinBox:
    box = _LengthBox()
    if field := box.lineEdit():
        field.installEventFilter(box)
    box.setLocale(QLocale.c())
    box.setDecimals(4)
    box.setRange(0, 10_000)
    box.setSuffix(" µm")
    box.setSpecialValueText("size unknown")
    box.setButtonSymbols(QDoubleSpinBox.ButtonSymbols.NoButtons)
    box.setKeyboardTracking(False)
    box.setToolTip(tooltip)
    return box
