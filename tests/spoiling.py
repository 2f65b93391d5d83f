"""Ways in which images are spoiled. Each gives the image, and a way back to the original's pixels.

They take (y, x) or (y, x, channel) pixels. Going back gives 0 where the original is hidden.
"""

import io

import numpy as np
import PIL.Image
from scipy import ndimage


def _places(pixels):
    """Give y and x from -1 to 1, ready to broadcast against the pixels."""
    y, x = np.meshgrid(*(np.linspace(-1, 1, side) for side in pixels.shape[:2]), indexing="ij")
    return (each.reshape(each.shape + (1,) * (pixels.ndim - 2)) for each in (y, x))


def _like(values, pixels):
    if pixels.dtype.kind == "f":
        return values.astype(pixels.dtype)
    return np.rint(values).clip(0, np.iinfo(pixels.dtype).max).astype(pixels.dtype)


def _covered(pixels, hidden, value):
    hidden = hidden.reshape(pixels.shape[:2])
    spoiled = pixels.astype(np.float32 if np.isnan(value).any() else pixels.dtype)
    spoiled[hidden] = value
    return spoiled, lambda classes: classes * ~hidden


def _same(classes):
    return classes


def padded(pixels, value, sides=((0, 0), (0, 120))):
    pixels = pixels.astype(np.float32) if np.isnan(value) else pixels
    (top, _), (left, _) = sides
    spoiled = np.pad(pixels, [*sides, (0, 0)][: pixels.ndim], constant_values=value)
    return spoiled, lambda classes: classes[top:, left:][: len(pixels), : pixels.shape[1]]


def turned(pixels, value):
    """Cut off the corners as turning does, with the blended edge that interpolation leaves."""
    y, x = _places(pixels)
    inside = np.maximum(abs(0.94 * y + 0.34 * x), abs(0.94 * x - 0.34 * y))
    share = ((0.85 - inside) * len(pixels) / 2).clip(0, 1)
    spoiled = _like(pixels * share + value * (1 - share), pixels)
    return spoiled, lambda classes: classes * (share == 1).reshape(classes.shape)


def missing_tile(pixels, value):
    y, x = _places(pixels)
    return _covered(pixels, (abs(y + 0.2) < 0.3) & (abs(x - 0.1) < 0.3), value)


def eyepiece(pixels, value):
    return _covered(pixels, np.hypot(*_places(pixels)) > 0.95, value)


def photographed_eyepiece(pixels):
    """Give 8-bit colours a soft, noisy and compressed black surround."""
    radius = np.hypot(*_places(pixels))
    share = ndimage.gaussian_filter((radius < 0.95).astype(float), 1)
    dark = np.random.default_rng(0).normal(5, 2, pixels.shape)
    picture = PIL.Image.fromarray(_like(pixels * share + dark * (1 - share), pixels))
    picture.save(file := io.BytesIO(), "JPEG", quality=95, subsampling=0)
    return np.array(PIL.Image.open(file)), lambda classes: classes * (share[..., 0] > 0.99)


def blotted(pixels, value):
    """Cover 8% of the image with a noisy disc."""
    y, x = _places(pixels)
    hidden = (np.hypot(y + 0.4, x + 0.4) < 0.32).reshape(pixels.shape[:2])
    grain = np.random.default_rng(0).normal(1, 0.04, pixels[hidden].shape)
    return _covered(pixels, hidden, _like(grain * value, pixels))


def glowing(pixels, height, center=(-1, -1), width=0.6):
    y, x = _places(pixels)
    glow = np.exp(-((y - center[0]) ** 2 + (x - center[1]) ** 2) / 2 / width**2)
    return _like(pixels + height * glow, pixels), _same


def vignetted(pixels, loss=0.3):
    y, x = _places(pixels)
    return _like(pixels * (1 - loss * (y * y + x * x) / 2), pixels), _same


def rescaled(pixels, gain=1.0, offset=0.0):
    return _like(pixels * float(gain) + offset, pixels), _same


def with_hot_pixel(pixels, value=1e9):
    spoiled = pixels.astype(np.float32)
    spoiled[len(pixels) // 2, 40] = value
    return spoiled, _same
