"""How labelled objects look in fluorescence and by their phase, and what a camera adds."""

import cv2
import numpy as np

from chromacell.cells.segment.network.targets import inner_distance
from chromacell.synthetic.fields.bodies import blob, labelled, rod
from chromacell.synthetic.fields.textures import Plane, Textures, blurred, log_uniform, ramp


def rim_distance(textures: Textures, labels: Plane, radius: float) -> Plane:
    """Give the distance to each object's visible rim. Some stretches of shared rims are unseen."""
    rng = textures.rng
    seen = ramp(1.5 * textures.smooth(1.2 * radius) + rng.uniform(-0.8, 5))
    own, shared = inner_distance(labels), inner_distance((labels > 0).astype(np.int32))
    return own + (1 - seen) * np.maximum(np.minimum(shared, radius) - own, 0)


def dome(distance: Plane, radius: float) -> Plane:
    """Give the thickness of a body, up to 1, that is round within `radius` of its rim."""
    return np.sqrt(1 - (1 - np.minimum(distance / radius, 1)) ** 2)


def chromatin(textures: Textures, labels: Plane, radius: float) -> Plane:
    """Give the fluorescence of nuclei: about 1 in a typical one."""
    rng, u = textures.rng, textures.rng.uniform
    distance = rim_distance(textures, labels, radius)
    glow = dome(distance, radius * log_uniform(rng, 0.1, 1.2))
    glow *= 1 + max(u(-3, 1.5), 0) * np.exp(-((distance / (u(0.15, 0.4) * radius)) ** 2))
    mottle = textures.rough(radius * u(0.06, 0.3), radius * u(0.3, 0.8))
    glow *= np.exp(log_uniform(rng, 0.08, 0.9) * mottle * textures.each(labels, 0.3))
    nucleoli = textures.patches(radius * u(0.1, 0.3), 1, 2.2) * ramp(distance - 0.25 * radius)
    glow *= 1 + nucleoli * rng.choice([0, -u(0.3, 0.9), u(0.5, 3)])
    condensed = textures.some(labels, u(0, 0.12))
    glow *= np.where(condensed, u(0.4, 1) + u(1, 3) * textures.patches(0.25 * radius, -0.5, 1), 1)
    glow *= textures.each(labels, log_uniform(rng, 0.1, 1)).clip(0.12, 12)
    hazy = textures.some(labels, max(u(-0.4, 0.4), 0))
    return glow * ~hazy + blurred(glow * hazy, radius * u(0.1, 0.3))


def cytosol(textures: Textures, labels: Plane, nuclei: Plane, radius: float) -> Plane:
    """Give the fluorescence of a marker for whole cells, or for their membranes."""
    rng, u = textures.rng, textures.rng.uniform
    distance = rim_distance(textures, labels, radius)
    glow = dome(distance, radius * log_uniform(rng, 0.1, 1.5))
    near = blurred(nuclei > 0, radius * u(0.25, 0.5))
    glow *= (1 + max(u(-3, 9), 0) * near) / 2
    grid = textures.wobble(radius, 0.5 * radius)
    fibres = textures.fibres(grid, u(0, 3), radius * u(0.04, 0.1), radius * u(0.1, 0.8))
    glow *= np.exp(u(0, 0.35) * fibres + u(0.05, 0.4) * textures.rough(1, 0.5 * radius))
    glow *= 1 + max(u(-5, 3), 0) * textures.patches(radius * u(0.04, 0.1), 1, 2)
    glow *= 1 + rng.choice([0, -u(0.3, 0.9), u(0, 1)], p=[0.2, 0.55, 0.25]) * blurred(nuclei > 0, 1)
    if rng.random() < 0.3:
        wall = np.exp(-((inner_distance(labels) / (0.6 + u(0.03, 0.15) * radius)) ** 2))
        wall *= (labels > 0) * np.exp(u(0.1, 0.7) * textures.smooth(0.4 * radius))
        glow = glow * u(0.05, 1) + u(1, 3) * wall
    return glow * textures.each(labels, log_uniform(rng, 0.08, 0.6))


def thickness(textures: Textures, labels: Plane, nuclei: Plane, radius: float) -> Plane:
    """Give the optical path through flat or rounded cells, with their organelles."""
    rng, u = textures.rng, textures.rng.uniform
    distance = rim_distance(textures, labels, radius)
    path = (
        log_uniform(rng, 0.06, 0.6)
        * dome(distance, 1 + u(0, 0.15) * radius)
        * textures.each(labels, 0.4)
    )
    path *= np.exp(u(0, 0.6) * textures.smooth(0.6 * radius))
    # Where a cell has spread, a thin veil lies around its body.
    veil = radius * u(0, 0.5) * ramp(2 * textures.smooth(0.7 * radius))
    body = dome(np.maximum(distance - veil, 0), radius * u(0.5, 1.2))
    body *= 0.4 + 2 * blurred(nuclei > 0, 0.4 * radius)
    grains = textures.rough(0.6 + radius * u(0.01, 0.05), 1 + radius * u(0.08, 0.2))
    body *= 1 + log_uniform(rng, 0.03, 0.3) * grains * (1 - u(0, 0.7) * (nuclei > 0))
    path *= 1 + u(0, 0.3) * grains
    path += u(0.3, 1) * body * np.where(textures.some(labels, u(0, 0.1)), u(2, 4), 1)
    nucleoli = textures.patches(radius * u(0.05, 0.1), 0.8, 1.8)
    return path + (nuclei > 0) * (u(-0.2, 0.1) + u(0, 0.5) * nucleoli)


def transmitted(textures: Textures, path: Plane, radius: float, way: int) -> Plane:
    """Image a transparent sample by phase contrast (way 0), DIC (1) or defocus (2)."""
    rng, u = textures.rng, textures.rng.uniform
    path = blurred(path, 0.5 + radius * u(0, 0.1))
    if way == 0:
        near, far = (blurred(path, radius * u(*span)) for span in [(0.2, 1), (1, 3)])
        seen = u(0.6, 1) * (near + u(0, 1) * (far - near)) - path
    elif way == 1:
        turn = u(0, 7)
        down, across = np.gradient(path)
        seen = np.sin(turn) * down + np.cos(turn) * across
    else:
        seen = (path - blurred(path, 1 + radius * u(0.03, 0.2))) * rng.choice([-1, 1])
        seen += u(-0.08, 0.08) * path
    seen /= np.quantile(np.abs(seen[path > 0.05]), 0.9) + 1e-6 if (path > 0.05).any() else 1
    return np.exp(np.tanh(0.5 * seen) * u(0.3, 2.5)) - 1


def debris(textures: Textures, radius: float) -> Plane:
    """Give specks, threads and blots, each of a strength of about 1, which are no cells."""
    rng, u, side = textures.rng, textures.rng.uniform, textures.side
    dirt = u(0.3, 1.5) * textures.patches(radius * u(0.08, 0.2), 2.7, 5.5)
    place = complex(*u(0, side, 2))
    if rng.random() < 0.1:
        blot = blob(textures, place, u(0, 3), radius * u(4.5, 10), u(1, 2), u(0, 0.3))
        look = np.exp(u(0, 0.5) * textures.rough(1, 3 * radius)) * log_uniform(rng, 0.7, 5)
        dirt += look * blurred(labelled(side, [blot]), u(0.5, 3))
    elif rng.random() < 0.07:
        thread = rod(textures, place, u(0, 3), radius * u(0.15, 1.5), side * u(0.6, 2))
        dirt += u(0.5, 3) * blurred(labelled(side, [thread]), u(0.5, 3))
    return dirt


def exposed(textures: Textures, signal: Plane, radius: float, noisiest: float) -> Plane:
    """Add blur, uneven light, a glow and noise to one channel, whose objects are about 1."""
    rng, u = textures.rng, textures.rng.uniform
    signal = blurred(signal, 0.4 + radius * log_uniform(rng, 0.01, 0.16))
    signal *= np.exp(u(0, 0.3) * textures.smooth(8 * radius))
    signal += log_uniform(rng, 0.01, 0.5) * np.exp(0.7 * textures.smooth(radius * u(4, 12)))
    noise = log_uniform(rng, 0.012, noisiest)
    shot = rng.random() * np.maximum(signal, 0)
    grain = blurred(rng.standard_normal(signal.shape, np.float32), log_uniform(rng, 0.2, 0.8))
    signal += noise * np.sqrt(u(0.1, 1) + shot) * grain / grain.std()
    if rng.random() < 0.15:
        signal = signal.clip(np.quantile(signal, u(0, 0.4)), max(np.quantile(signal, u(0.9, 1)), 1))
    return signal + 3


def photographed(textures: Textures, densities: Plane, blur: float = 0.0) -> Plane:
    """Take an 8-bit picture of (y, x, 3) optical densities, often as a JPEG."""
    rng, u = textures.rng, textures.rng.uniform
    flare = u(0, 0.08)
    light = blurred(flare + (1 - flare) * np.exp(-densities), blur + log_uniform(rng, 0.55, 1.3))
    light += u(0, 1) * (light - blurred(light, 1.5))
    tint = u(0.6, 1.1, 3) if rng.random() < 0.25 else u(0.9, 1)
    light = light * tint * np.exp(log_uniform(rng, 0.005, 0.1) * textures.smooth(120))[..., None]
    light += rng.normal(0, log_uniform(rng, 0.003, 0.028), light.shape)
    picture = np.clip(255 * light, 0, 255).astype(np.uint8)
    if rng.random() < 0.7:
        quality = cv2.IMWRITE_JPEG_QUALITY, int(u(65, 98))
        coded = cv2.imencode(".jpg", picture[..., ::-1], quality)[1]
        picture = np.asarray(cv2.imdecode(coded, cv2.IMREAD_COLOR))[..., ::-1]
    return np.ascontiguousarray(picture)
