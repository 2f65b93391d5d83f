"""ImageJ's ROIs. Whole numbers are pixel corners in areas, but centres in lines and points."""

import re
import zipfile
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from roifile import ROI_OPTIONS, ROI_SUBTYPE, ROI_TYPE, ImagejRoi

from chromacell.atomic import atomic_path
from chromacell.image import Image
from chromacell.io.errors import DamageError, PathLike
from chromacell.io.shapes.rings import Polygon, nest, on_plane
from chromacell.model.classes import PixelClass
from chromacell.shapes import MAX_COORDINATE, Shape

_MOVE_TO, _LINE_TO, _QUAD_TO, _CUBIC_TO, _CLOSE = range(5)
_POINTS_OF_STEP = {_MOVE_TO: 1, _LINE_TO: 1, _QUAD_TO: 2, _CUBIC_TO: 3, _CLOSE: 0}
_POINTS_ON_CURVE, _POINTS_ON_SPLINE = 16, (100, 100_000)
_LARGEST_SHORT = 32767
_AUTOMATIC_NAME = r"\d{4,}(-\d{4,}){1,2}(-\d+)?"
_OPEN_LINES = (ROI_TYPE.POLYLINE, ROI_TYPE.FREELINE, ROI_TYPE.ANGLE)


def write_rois(path: PathLike, rois: Iterable[ImagejRoi]) -> None:
    with atomic_path(path) as scratch, zipfile.ZipFile(scratch, "w") as archive:
        for roi in rois:
            archive.writestr(zipfile.ZipInfo(f"{roi.name}.roi"), roi.tobytes())


def cell_roi(
    label: int,
    t: int,
    z: int,
    polygons: list[Polygon],
    pixel_class: PixelClass | None,
    stack_shape: tuple[int, ...],
) -> ImagejRoi:
    """Make a cell's ROI, named for its number. `stack_shape` counts times, depths and channels."""
    rings = [ring[:-1] for polygon in polygons for ring in polygon]
    corners = rings[0] if len(rings) == 1 else np.concatenate(rings)
    low = corners.min(axis=0)
    (left, top), (right, bottom) = low.tolist(), corners.max(axis=0).tolist()
    roi = ImagejRoi(name=str(label), left=left, top=top, right=right, bottom=bottom)
    if len(rings) == 1 and max(right, bottom, len(corners)) <= _LARGEST_SHORT:
        roi.roitype, roi.n_coordinates = ROI_TYPE.TRACED, len(corners)
        roi.integer_coordinates = corners - low
    else:  # a composite has holes and parts, and its floats reach across a slide
        roi.roitype, roi.multi_coordinates = ROI_TYPE.RECT, np.concatenate([*map(_path, rings)])
        roi.shape_roi_size = len(roi.multi_coordinates)
    if max(stack_shape[:2]) > 1:
        roi.name += f"-t{t + 1}-z{z + 1}"
        # A plain stack counts slices, and ImageJ forgets the slice of a ROI that has both.
        if sum(size > 1 for size in stack_shape) == 1:
            roi.position = t + z + 1
        else:
            roi.z_position, roi.t_position = z + 1, t + 1
    if pixel_class is not None:
        roi.stroke_color = bytes.fromhex("ff" + pixel_class.color[1:])
        # roifile counts characters where the format counts UTF-16 units, so emoji cannot go in.
        roi.props = "class: " + re.sub("[\n\U00010000-\U0010ffff]", "?", pixel_class.name) + "\n"
    return roi


def read_rois(contents: list[tuple[str, bytes]], image: Image | None) -> list[Shape]:
    """Read ROIs, each given with the name of its file, which serves if it holds none."""
    rois = [ImagejRoi.frombytes(content) for _, content in contents]
    for roi, (name, _) in zip(rois, contents, strict=True):
        roi.name = roi.name or name
    named = zip(rois, _class_names(rois), strict=True)
    return [shape for roi, name in named for shape in _shapes_of(roi, name, image)]


def _class_names(rois: list[ImagejRoi]) -> list[str]:
    """Give each ROI's class: its property, else the name that a user gave it, else its group."""
    taken = {roi.name for roi in rois}

    def class_name(roi: ImagejRoi) -> str:
        if stated := re.search(r"^class(?:ification)?: (.+)$", roi.props, re.MULTILINE):
            return stated[1]
        if re.fullmatch(_AUTOMATIC_NAME, roi.name):
            return f"group {roi.group}" if roi.group else ""
        first = re.sub(r"-\d+$", "", roi.name)  # ImageJ saves equal names as a, a-1, a-2
        return first if first in taken else roi.name

    return [class_name(roi) for roi in rois]


def _shapes_of(roi: ImagejRoi, name: str, image: Image | None) -> Iterator[Shape]:
    if roi.subtype in (ROI_SUBTYPE.TEXT, ROI_SUBTYPE.IMAGE) or roi.roitype == ROI_TYPE.NOROI:
        return
    t, z = _plane(roi, image)
    width = roi.float_stroke_width or roi.stroke_width or 1
    if roi.composite and roi.multi_coordinates is not None:
        for polygon in nest(_rings(roi.multi_coordinates)):
            outer, *holes = (on_plane(ring - 0.5, t, z) for ring in polygon)
            yield Shape("polygon", outer, name, holes=tuple(holes))
    elif roi.roitype == ROI_TYPE.RECT and roi.rounded_rect_arc_size > 0:
        rounded = _rounded(_box(roi), roi.rounded_rect_arc_size / 2)
        yield Shape("polygon", on_plane(rounded - 0.5, t, z), name)
    elif roi.roitype in (ROI_TYPE.RECT, ROI_TYPE.OVAL):
        corners = on_plane(_box(roi) - 0.5, t, z)
        yield Shape("rectangle" if roi.roitype == ROI_TYPE.RECT else "ellipse", corners, name)
    elif len(points := on_plane(np.asarray(roi.coordinates()), t, z)) == 0:
        return
    elif roi.roitype == ROI_TYPE.POINT:
        if roi.counter_positions is not None:  # each point remembers its own slice
            for point, position in zip(points, roi.counter_positions, strict=True):
                point[:2] = _plane(ImagejRoi(position=int(position)), image) if position else (t, z)
        yield from _counted(np.floor(points + 0.5), roi.counters, name)
    else:
        is_open = roi.roitype == ROI_TYPE.LINE or roi.roitype in _OPEN_LINES
        if roi.options & ROI_OPTIONS.SPLINE_FIT:
            points = on_plane(_spline(points[:, :1:-1], is_open), t, z)
        if is_open:
            yield Shape("line" if roi.roitype == ROI_TYPE.LINE else "path", points, name, width)
        else:
            yield Shape("polygon", points - (0, 0, 0.5, 0.5), name)


def _counted(points: NDArray[Any], counters: NDArray[Any] | None, name: str) -> Iterator[Shape]:
    """Give each counter of the multi-point tool, which stands for a kind of cell, its own class."""
    if counters is None or not counters.any():
        yield Shape("pixels", points, name)
        return
    for counter in np.unique(counters):
        yield Shape("pixels", points[counters == counter], f"counter {counter}")


def _spline(nodes: NDArray[Any], is_open: bool) -> NDArray[Any]:
    """Follow "Fit Spline": a cubic through the nodes, spaced by the root of their distance."""
    from scipy.interpolate import CubicSpline

    if not (np.abs(nodes) < MAX_COORDINATE).all():
        raise DamageError("a node of a spline lies far off")
    nodes = (nodes if is_open else np.vstack([nodes, nodes[:1]])).round(4)
    nodes = nodes[np.r_[True, np.diff(nodes, axis=0).any(axis=1)]]
    if len(nodes) < 3:
        return nodes
    lengths = np.hypot(*np.diff(nodes, axis=0).T)
    along = np.r_[0, np.sqrt(lengths).cumsum()]
    curve = CubicSpline(along, nodes, bc_type="natural" if is_open else "periodic")
    count = np.clip(lengths.sum() // 2, *_POINTS_ON_SPLINE)
    return curve(np.linspace(0, along[-1], int(count)))


def _path(ring: NDArray[Any]) -> NDArray[np.float32]:
    steps = np.column_stack([np.full(len(ring), _LINE_TO), ring])
    steps[0, 0] = _MOVE_TO
    return np.append(steps, _CLOSE).astype(np.float32)


def _rings(path: NDArray[np.float32]) -> list[NDArray[np.float64]]:
    """Follow a composite's path. roifile knows only straight steps, but ovals have curves."""
    rings: list[list[Any]] = []
    values, at = path.tolist(), 0
    while at < len(values):
        step, count = values[at], _POINTS_OF_STEP.get(values[at], len(values))
        if at + 2 * count >= len(values) or not (rings or step == _MOVE_TO):
            raise DamageError("the path of a composite is broken")
        points = [(values[at + 1 + 2 * i], values[at + 2 + 2 * i]) for i in range(count)]
        at += 1 + 2 * count
        if step == _MOVE_TO:
            rings.append(points)
        elif step == _CLOSE:
            rings[-1].append(rings[-1][0])
        else:
            rings[-1].extend(points if step == _LINE_TO else _bezier([rings[-1][-1], *points]))
    return [np.array(ring, float) for ring in rings]


def _bezier(controls: list[Any]) -> NDArray[np.float64]:
    along = np.linspace(0, 1, _POINTS_ON_CURVE + 1)[1:, None, None]
    points = np.array(controls, float)[None]
    while points.shape[1] > 1:
        points = (1 - along) * points[:, :-1] + along * points[:, 1:]
    return points[:, 0]


def _plane(roi: ImagejRoi, image: Image | None) -> tuple[int, int]:
    if roi.t_position > 0 or roi.z_position > 0 or roi.c_position > 0:
        return max(roi.t_position - 1, 0), max(roi.z_position - 1, 0)
    if image is None and (ours := re.search(r"-t(\d+)-z(\d+)$", roi.name)):
        return int(ours[1]) - 1, int(ours[2]) - 1
    # A plain position counts all planes: channels first, then depths, then time points.
    index = max(roi.position - 1, 0)
    if image is None or image.n_times * image.volume_shape[0] == 1:
        return 0, index
    return divmod(index // image.sizes.get("C", 1), image.volume_shape[0])


def _box(roi: ImagejRoi) -> NDArray[np.float64]:
    x, y, width, height = (
        (roi.xd, roi.yd, roi.widthd, roi.heightd)
        if roi.subpixelrect
        else (roi.left, roi.top, roi.right - roi.left, roi.bottom - roi.top)
    )
    return np.array([(x, y), (x + width, y), (x + width, y + height), (x, y + height)], float)


def _rounded(box: NDArray[np.float64], radius: float) -> NDArray[np.float64]:
    radii = np.minimum(radius, (box[2] - box[0]) / 2)
    centres = box + np.sign(box.mean(axis=0) - box) * radii
    angles = np.pi * (1 + (np.arange(4)[:, None] + np.linspace(0, 1, 16)) / 2)
    arcs = centres[:, None] + np.stack([np.cos(angles), np.sin(angles)], axis=-1) * radii
    return arcs.reshape(-1, 2)
