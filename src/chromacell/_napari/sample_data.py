"""The entries of File > Open Sample: images that need no download, with shapes ready to train."""

from chromacell._napari.image_layers import LayerData, image_layers
from chromacell._napari.shape_files import shapes_layer_data


def smear() -> list[LayerData]:
    return _layers("smear")


def stack() -> list[LayerData]:
    return _layers("stack")


def immunohistochemistry() -> list[LayerData]:
    return _layers("immunohistochemistry")


def _layers(key: str) -> list[LayerData]:
    from chromacell.synthetic.examples import EXAMPLES

    example = EXAMPLES[key]()
    images = image_layers(example.image, example.name)
    axes, name = example.image.label_axes, f"samples · {example.name}"
    data, options, kind = shapes_layer_data(example.shapes, example.classes, axes, name)
    where = {key: images[0][1][key] for key in ("scale", "units")}
    return [*images, (data, options | where, kind)]
