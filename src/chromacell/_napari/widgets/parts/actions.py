"""Controls that do something to the workspace, and explain it if they cannot."""

from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from magicgui import widgets
from qtpy.QtWidgets import QMenu, QPushButton, QWidget

from chromacell._napari.layers.tools import TOOLS
from chromacell._napari.widgets.parts import dialogs
from chromacell._napari.widgets.parts.controls import Line, row
from chromacell._napari.workspace import Workspace
from chromacell.errors import InputError


class Item(NamedTuple):
    """An entry of a menu. Without an action it is greyed, and with a list it is a submenu."""

    text: str
    action: "Callable[[], object] | list[Item | None] | None"
    checked: bool | None = None


class Part(QWidget):
    """A piece of a dock widget. `refresh` shows the state, and is called after each change."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self.workspace, self.session = workspace, workspace.session
        self.buttons: dict[str, QPushButton] = {}
        self._tools: dict[str, QPushButton] = {}

    def fill(self, holder: Line) -> None:
        """Take over the controls of a `row` or a `column`."""
        self.setLayout(holder.box)

    def refresh(self) -> None:
        for name, button in self._tools.items():
            button.setChecked(name == self.workspace.tools.current)

    def guarded(self, action: Callable[..., object]) -> Callable[..., None]:
        def call(*arguments: Any, **keywords: Any) -> None:
            self.session.touch()
            with self.session.explaining():
                action(*arguments, **keywords)

        return call

    def button(self, text: str, tooltip: str, action: Callable[[], object]) -> QPushButton:
        button, call = widgets.PushButton(text=text, tooltip=tooltip), self.guarded(action)
        button.clicked.connect(lambda: call())
        self.buttons[text] = button.native
        return button.native

    def box(self, text: str, tooltip: str, action: Callable[[bool], object]) -> widgets.CheckBox:
        box, call = widgets.CheckBox(text=text, tooltip=tooltip), self.guarded(action)
        box.changed.connect(lambda value: call(value))
        return box

    def tool(self, name: str, text: str = "") -> QPushButton:
        take = partial(self.workspace.tools.take, name)
        self._tools[name] = button = self.button(text or name, TOOLS[name].tooltip, take)
        button.setCheckable(True)
        return button

    def tools(self, *names: str) -> QWidget:
        return row(*map(self.tool, names))

    def menu(
        self, text: str, tooltip: str, items: Callable[[], Iterable[Item | None]]
    ) -> QPushButton:
        """Make a button with a menu, which is listed each time that it opens. None is a line."""
        button = self.button(text, tooltip, lambda: None)
        button.setMenu(menu := QMenu(button))
        menu.aboutToShow.connect(lambda: self._fill_menu(menu, items()))
        return button

    def confirm(self, question: str, answer: str) -> bool:
        return dialogs.ask(self, question, [answer]) == answer

    @property
    def folder(self) -> Path:
        """Where file dialogs start."""
        source = self.session.entry.source
        return source.path.parent if source else Path()

    def ask_to_write(self, title: str, stem: str, ending: str) -> Path | None:
        path = dialogs.file_to_write(self, title, self.folder / stem, ending)
        sources = (each.source for each in self.session.project.images.values())
        if path and any(source and path in source.files for source in sources):
            raise InputError(f"{path.name} is one of the project's images. Choose another name.")
        return path

    def _fill_menu(self, menu: QMenu, items: Iterable[Item | None]) -> None:
        menu.clear()
        for item in items:
            if item is None:
                menu.addSeparator()
            elif isinstance(item.action, list):
                self._fill_menu(inner := menu.addMenu(item.text), item.action)
                inner.setEnabled(bool(item.action))
            else:
                entry = menu.addAction(item.text.replace("&", "&&"))
                entry.setEnabled(item.action is not None)
                entry.setCheckable(item.checked is not None)
                entry.setChecked(bool(item.checked))
                if item.action:
                    call = self.guarded(item.action)
                    entry.triggered.connect(lambda *_, call=call: call())
