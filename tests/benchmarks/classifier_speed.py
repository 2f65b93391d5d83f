"""The speed of the default classifier beside the forest, all steps included."""

from functools import partial

import numpy as np

import chromacell as cc
from chromacell.synthetic.examples import nuclei_stack
from tests.benchmarks.protocol import (
    Forest,
    blood_draw,
    load_set,
    median_seconds,
    nuclei_draw,
    smear_mosaic,
)


def cases():
    """Yield a name, training images, their annotations, and the image to predict."""
    small, large = (
        blood_draw(load_set(name), 0) for name in ("blood_rapid_stain", "blood_cellavision")
    )
    mosaic = smear_mosaic()
    yield "crop, 120 × 120", *small[:2], small[2][0][0]
    yield "crop, 300 × 300", *large[:2], large[2][0][0]
    yield "smear, 640 × 480", *large[:2], mosaic[:480, :640].copy()
    tissue, nuclei = load_set("nuclei_he")[0]
    for name, image in (("8-bit", tissue), ("float", np.float32(tissue / 255))):
        yield f"H&E, 1 Mpx, {name}", [image], [nuclei_draw(nuclei, 0)], image
    picture, nuclei = max(load_set("nuclei_fluorescence"), key=lambda pair: pair[0].size)
    grey = picture[..., 0].astype(np.uint16) * 257
    yield "grey, 0.4 Mpx, 16-bit", [grey], [nuclei_draw(nuclei, 0)], grey
    yield "mosaic, 4.9 Mpx", *large[:2], mosaic


def main():
    print(f"| Image | Predict, ms | Mpx/s | × forest | Train, ms | × forest |\n{'|---' * 6}|")
    for name, images, annotations, image in cases():
        model, forest = cc.train(images, annotations), Forest(images, annotations)
        model.predict(image)
        pixels = np.prod(image.shape[:2])
        seconds = median_seconds(
            3 if pixels > 5e5 else 7,
            predict=partial(model.predict, image),
            forest=partial(forest.predict, image),
            train=partial(cc.train, images, annotations),
            grow=partial(Forest, images, annotations),
        )
        predict, train = seconds["predict"], seconds["train"]
        print(
            f"| {name} | {predict * 1e3:.1f} | {pixels / predict / 1e6:.0f} "
            f"| {seconds['forest'] / predict:.0f} "
            f"| {train * 1e3:.0f} | {seconds['grow'] / train:.0f} |",
            flush=True,
        )
    print("\n| Image | Predict, ms | Mpx/s |\n|---|---|---|")
    stack = nuclei_stack()
    scaled = {
        "mosaic, ten times over": (model, cc.Image(np.tile(image, (2, 5, 1)), "YXS")),
        f"two-channel stack, {stack.image.label_shape}": (stack.train(), stack.image),
    }
    for name, (model, image) in scaled.items():
        predict = median_seconds(3, predict=partial(model.predict, image))["predict"]
        print(
            f"| {name} | {predict * 1e3:.0f} | {np.prod(image.label_shape) / predict / 1e6:.0f} |"
        )


if __name__ == "__main__":
    main()
