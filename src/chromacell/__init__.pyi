from .image import Image as Image
from .shapes import Shape as Shape
from .learning.train import train as train
