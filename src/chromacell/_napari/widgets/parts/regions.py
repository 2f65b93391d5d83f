"""The controls for the regions to count in, and the areas to leave out."""

from magicgui import widgets

from chromacell._napari.widgets.parts.actions import Part
from chromacell._napari.widgets.parts.controls import row, show_value
from chromacell._napari.workspace import Workspace


class RegionRow(Part):
    """Regions belong to the image on show. The counts and a run both keep to them."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.name = widgets.LineEdit(tooltip="The name of the regions that you draw next.")
        self.name.native.setPlaceholderText("name")
        self.name.changed.connect(self._rename)
        clear = self.button(
            "Clear", "Remove this image's regions. Ctrl+Z brings them back.", self._clear
        )
        self.fill(
            row(
                self.tool("Region", "Outline a region"),
                self.name,
                self.tool("Leave out"),
                clear,
                stretch=1,
            )
        )

    def refresh(self) -> None:
        super().refresh()
        show_value(self.name, self.workspace.tools.region_name)

    def _rename(self, name: str) -> None:
        self.workspace.tools.region_name = name
        self.session.touch()

    def _clear(self) -> None:
        self.workspace.tools.take("Region")
        self.session.draw("regions", [])
