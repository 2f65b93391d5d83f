"""The tabs with a plot: any two columns, the grades of a stain, and a track against time."""

from dataclasses import replace
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np
from numpy.typing import NDArray
from qtpy.QtWidgets import QWidget

from chromacell._napari.state import links
from chromacell._napari.state.table import GRADE_COLORS
from chromacell._napari.widgets.parts.actions import Part
from chromacell._napari.widgets.parts.controls import (
    WARNING_COLOR,
    Choice,
    NumberBox,
    column,
    plain_text,
    row,
    show_value,
)
from chromacell._napari.workspace import Workspace
from chromacell.cells.settings import USUAL_GRADES

_BARS = (10, 60)
_GRID = 70  # Of the points that fall on one spot of this grid, one is drawn.
_ALL_COLOR = "#56b4e9"
_HISTOGRAM = "count"
_MOST_LINES = 12


class PlotPage(Part):
    """Controls above a chart. matplotlib is loaded in the background when one is first shown."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.state, self.chart = workspace.cells.table, None
        self.columns: dict[Choice, str] = {}
        self._holder, self._plotted = column(), None

    def lay_out(self, *controls: QWidget) -> None:
        self.fill(column(*controls, self._holder, stretch=len(controls)))

    def choice(self, tooltip: str) -> Choice:
        """Make a list of the numeric columns. `columns` has the one that the user chose."""
        choice = Choice(tooltip, self.guarded(lambda name: self.columns.update({choice: name})))
        return choice

    def chosen(self, choice: Choice, default: str, *others: str) -> str:
        table = self.state.table
        names = [name for name, kind in table.dtypes.items() if kind.kind in "biuf"]
        names = [*others, *(name for name in names if name not in ("label", "track"))]
        wanted = self.columns.get(choice, default), default, *names
        name = next((each for each in wanted if each in names), "")
        choice.offer(names, name)
        return name

    def plot(self, *inputs: Any) -> None:
        """Call `draw` with these, if they or the table have changed."""
        if self.chart is None:
            load = partial(import_module, f"{__package__}.chart")
            self.session.jobs.start("chart", load, self._add_chart, key=self)
        elif self._plotted != (self.state.revision, inputs):
            self._plotted, ink = (self.state.revision, inputs), self.chart.blank()
            if self.state.shown.any():
                self.draw(self.chart.axes, ink, *inputs)

    def draw(self, axes: Any, ink: str, *inputs: Any) -> None:
        raise NotImplementedError

    def drag(self, corners: NDArray[Any], is_finished: bool) -> None:
        raise NotImplementedError

    def _add_chart(self, module: Any) -> None:
        if self.chart is None:
            self.chart = module.Chart(self.guarded(self.drag))
            self._holder.box.addWidget(self.chart)
        self.session.touch()


class Plot(PlotPage):
    """A histogram or a scatter plot, in which a drag selects cells."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.x_column = self.choice("The measurement along the bottom.")
        self.y_column = self.choice("A second measurement, for a scatter plot.")
        self._values: list[NDArray[Any]] = []
        for each in (self.x_column, self.y_column):
            each.setMinimumWidth(150)
        self.lay_out(row("X", self.x_column, "Y", self.y_column))

    def refresh(self) -> None:
        size = next((name for name in self.state.table if name.startswith(("area", "volume"))), "")
        self.plot(
            self.chosen(self.x_column, size), self.chosen(self.y_column, _HISTOGRAM, _HISTOGRAM)
        )

    def draw(self, axes: Any, ink: str, *names: str) -> None:
        state = self.state
        self._values = [state.table[name].to_numpy(float) for name in names if name in state.table]
        if not (usable := state.shown & np.isfinite(self._values).all(axis=0)).any():
            return
        points, selected = np.array(self._values)[:, usable], state.selected[usable]
        axes.set_xlim(_limits(points[0]))
        if len(points) == 1:
            edges = _histogram(axes, points[0], _ALL_COLOR)
            axes.stairs(
                np.histogram(points[0, selected], edges)[0], edges, fill=True, color=WARNING_COLOR
            )
            return
        axes.set_ylim(_limits(points[1]))
        x, y = (np.interp(each, _limits(each), (0, _GRID)).astype(int) for each in points)

        def thinned(rows: NDArray[Any]) -> NDArray[Any]:
            spots = np.full((_GRID + 1, _GRID + 1), -1)
            spots[x[rows], y[rows]] = rows
            return spots[spots >= 0]

        rows = thinned(np.arange(len(x)))
        size = 12 if len(rows) > 100 else 30
        axes.scatter(*points[:, rows], size, state.coloring.rgb[usable][rows] / 255, lw=0)
        rows = thinned(np.flatnonzero(selected))
        axes.plot(*points[:, rows], "o", ms=size**0.5 + 1, mfc="none", mec=ink, mew=0.7)

    def drag(self, corners: NDArray[Any], is_finished: bool) -> None:
        inside = self.state.shown
        for values, (low, high) in zip(self._values, np.sort(corners.T), strict=False):
            inside = inside & (values >= low) & (values <= high)
        self.state.select(inside)


class Grades(PlotPage):
    """The DAB densities, with the three thresholds as lines to drag."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.boxes = [
            NumberBox(
                f"The DAB density at which {name} begins.",
                self.guarded(partial(self._set, index)),
                3,
            )
            for index, name in enumerate(list(GRADE_COLORS)[1:])
        ]
        self.score = plain_text(lines=1)
        self._held: int | None = None
        self.lay_out(
            row("1+ from", self.boxes[0], "2+", self.boxes[1], "3+", self.boxes[2]), self.score
        )

    @property
    def thresholds(self) -> tuple[float, ...]:
        setup = self.session.project.setup
        return (setup and setup.settings.grades) or USUAL_GRADES

    def refresh(self) -> None:
        for box, value in zip(self.boxes, self.thresholds, strict=True):
            box.offer(value, "", "0")
        self.plot(self.thresholds, self.session.entry.regions)

    def showEvent(self, event: Any) -> None:  # noqa: N802
        if "grade" in self.state.table:
            self.state.color_by("grade")

    def draw(self, axes: Any, ink: str, *inputs: Any) -> None:
        from chromacell.cells.measure.regions import in_regions
        from chromacell.cells.measure.stains import grade_cells, h_score
        from chromacell.cells.measure.table import graded_column

        (thresholds, regions), cells, table = inputs, self.workspace.cells.tabled, self.state.table
        if cells is None or (name := graded_column(cells.cells.scene)) not in table:
            return
        table = table[in_regions(table, regions)] if regions else table
        values = (
            table[name][table["grade"].notna() if "grade" in table else slice(None)]
            .dropna()
            .to_numpy()
        )
        if not len(values):
            return
        limits = _limits(np.r_[values, 0, 1.1 * USUAL_GRADES[-1]])
        axes.set_xlim(limits)
        edges, grades = _histogram(axes, values, "none", limits), grade_cells(values, thresholds)
        for grade, color in reversed(list(enumerate(GRADE_COLORS.values()))):
            axes.stairs(
                np.histogram(values[grades <= grade], edges)[0], edges, fill=True, color=color
            )
        axes.vlines(thresholds, 0, axes.get_ylim()[1], ink)
        shares = "  ".join(
            f"{name}: {np.mean(grades == i):.0%}" for i, name in enumerate(GRADE_COLORS)
        )
        self.score.setText(f"H-score {h_score(grades):.0f}     {shares}")

    def drag(self, corners: NDArray[Any], is_finished: bool) -> None:
        held = (
            int(np.abs(self.thresholds - corners[0, 0]).argmin())
            if self._held is None
            else self._held
        )
        self._held = None if is_finished else held
        self._set(held, round(max(float(corners[1, 0]), 0), 3))

    def _set(self, index: int, value: float) -> None:
        """Move a threshold, and any that it runs into."""
        grades = [
            min(old, value) if at < index else max(old, value)
            for at, old in enumerate(self.thresholds)
        ]
        grades[index] = value
        self.workspace.cells.configure(grades=tuple(grades))
        self.state.color_by("grade")


class TrackPlot(PlotPage):
    """Tracking, the selected cells against time, and the mending of links."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.track = self.box(
            "Track cells", "Follow the cells through the film, here and in a run.", self._track
        )
        self.y_column = self.choice("The measurement that is plotted against time.")
        cut = self.button(
            "Cut",
            "End the selected track before the frame on show (C).",
            partial(links.cut, self.session, workspace.cells),
        )
        whole = self.button(
            "All frames",
            "Select the selected cells in every frame, as to reject them.",
            self._extend,
        )
        self.lay_out(
            row(self.track, whole, cut, self.tool("Join")), row("Plot", self.y_column, stretch=1)
        )

    def refresh(self) -> None:
        super().refresh()
        show_value(self.track, self.session.project.run.track)
        default = next(
            (name for name in self.state.table if name.startswith(("net_mean", "mean"))), ""
        )
        self.plot(self.chosen(self.y_column, default), self.session.view and self.session.view.t)

    def draw(self, axes: Any, ink: str, *inputs: Any) -> None:
        (name, now), state, table, cells = (
            inputs,
            self.state,
            self.state.table,
            self.workspace.cells.tabled,
        )
        if not (cells and cells.tracks and "track" in table and state.selected.any()):
            return
        chosen, tracks = table["track"][state.selected].unique()[:_MOST_LINES], cells.tracks.table
        kin = (
            tracks["track"][tracks["parent"].isin(chosen)],
            tracks["parent"][tracks["track"].isin(chosen)],
        )
        rows = table["track"].isin(np.concatenate([chosen, *kin])).to_numpy()
        for track, own in (
            table[rows].assign(row=np.flatnonzero(rows)).sort_values("time").groupby("track")
        ):
            style = {
                "color": state.coloring.rgb[own["row"].iloc[0]] / 255,
                "lw": 2 if track in chosen else 1,
            }
            axes.plot(own["time"], own[name].astype(float), ".-", ms=4, **style)
        values = table[name].to_numpy(float)[rows]
        axes.set_xlim(-0.5, cells.labels.n_times - 0.5)
        axes.set_ylim(
            _limits(values[np.isfinite(values)] if np.isfinite(values).any() else np.zeros(1))
        )
        axes.axvline(now or 0, color=ink, lw=0.7)

    def drag(self, corners: NDArray[Any], is_finished: bool) -> None:
        """Go to the frame under the mouse."""
        canvas = self.workspace.canvas
        if frame := canvas.frame:
            axis = frame.image.label_axes.index("T") - frame.layer.ndim
            time = np.clip(round(corners[1, 0]), 0, frame.image.n_times - 1)
            canvas.viewer.dims.set_current_step(canvas.viewer.dims.ndim + axis, int(time))

    def _extend(self) -> None:
        self.state.select(self.state.selected_tracks)

    def _track(self, track: bool) -> None:
        project = self.session.project
        self.session.change(
            replace(project, run=replace(project.run, track=track, ctc=track and project.run.ctc))
        )


def _histogram(axes: Any, values: NDArray[Any], color: str, limits: Any = None) -> NDArray[Any]:
    bars = int(np.clip(2 * len(values) ** 0.5, *_BARS))
    counts, edges = np.histogram(values, bars, limits or _limits(values))
    axes.stairs(counts, edges, fill=True, color=color)
    axes.set_ylim(0, 1.05 * counts.max())
    return edges


def _limits(values: NDArray[Any]) -> tuple[float, float]:
    margin = 0.03 * np.ptp(values) or 0.5
    return values.min() - margin, values.max() + margin
