"""Class maps as users get them: from a few strokes, and with the classifier's own mistakes."""

from typing import Any

import cv2
import numpy as np

from chromacell.image import Image
from chromacell.learning.train import train
from chromacell.synthetic.fields.field import Field
from chromacell.synthetic.fields.textures import Plane, blurred

_SQUARE = np.ones((3, 3), np.uint8)


def flawed_map(field: Field, radius: float, rng: np.random.Generator) -> Plane:
    """Give the true classes as they are, or too wide, too narrow, shifted or full of gaps."""
    flaw = rng.choice(["none", "wide", "narrow", "shifted", "gaps"], p=[0.4, 0.22, 0.14, 0.1, 0.14])
    reach = 1 + int(radius * rng.uniform(0, 0.22))
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * reach + 1,) * 2)
    if flaw in ("wide", "narrow"):
        return (cv2.dilate if flaw == "wide" else cv2.erode)(field.classes, disc)
    if flaw == "shifted":
        return np.roll(field.classes, rng.integers(-reach, reach + 1, 2).tolist(), (0, 1))
    noise = blurred(rng.standard_normal(field.classes.shape), radius * rng.uniform(0.15, 0.5))
    is_gap = (noise > noise.std() * rng.uniform(0.3, 2)) & (field.classes == 2) & (flaw == "gaps")
    return np.where(is_gap, np.uint8(1), field.classes)


def predicted_map(field: Field, rng: np.random.Generator) -> Plane:
    """Draw on the field, or on a copy in another tone, and classify it."""
    axes = "YXS" if field.pixels.dtype == np.uint8 and field.pixels.shape[-1] == 3 else "YXC"
    drawn_on = _retoned(field.pixels, rng) if rng.random() < 0.35 else field.pixels
    taught, count = Image(drawn_on, axes), int(rng.integers(2, 14))
    labels = field.targets[0].labels.astype(np.float32)
    room = field.classes * (cv2.erode(labels, _SQUARE) == cv2.dilate(labels, _SQUARE))
    strokes = _strokes(room, np.ones_like(room), count, rng)
    if len(np.unique(strokes[strokes > 0])) < 2:
        return field.classes
    settings: dict[str, Any] = {"method": "lvq1", "prototypes": 30} if rng.random() < 0.06 else {}
    model = train([taught], [strokes], **settings)
    if rng.random() < 0.5:
        corrections = _strokes(room, model.predict(taught) != room, count // 2, rng)
        model = train([taught], [np.maximum(strokes, corrections)], **settings)
    return np.asarray(model.predict(Image(field.pixels, axes)))


def _strokes(room: Plane, starts: Plane, count: int, rng: np.random.Generator) -> Plane:
    """Walk from random `starts` in each class. Some people keep well away from the edges."""
    strokes, margin = np.zeros(room.shape, np.uint8), int(rng.integers(0, 3))
    for value in np.unique(room[room > 0]):
        inside = (room == value).view(np.uint8)
        inner = cv2.erode(inside, _SQUARE, iterations=margin)
        inside = inner if 4 * inner.sum() > inside.sum() else inside
        places, walked = np.argwhere(inside * starts)[:, ::-1], np.zeros_like(strokes)
        for _ in range(count * (2 if value == 1 else 1) if len(places) else 0):
            headings = rng.uniform(0, 7) + rng.normal(0, 0.6, 6).cumsum()
            steps = 3 * np.c_[np.cos(headings), np.sin(headings)]
            path = places[rng.integers(len(places))] + steps.cumsum(axis=0) - steps[0]
            cv2.polylines(walked, [path.astype(np.int32)], False, 1, 2)
        strokes[walked * inside > 0] = value
    return strokes


def _retoned(pixels: Plane, rng: np.random.Generator) -> Plane:
    """Change the contrast and the colours, as another slide or exposure would."""
    top, channels = max(float(pixels.max()), 1e-9), pixels.shape[-1]
    powers = np.exp(rng.normal(0, 0.3) + rng.normal(0, 0.1, channels))
    return (top * (pixels.clip(0) / top) ** powers).astype(pixels.dtype)
