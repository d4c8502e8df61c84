"""A convolutional generator and discriminator, for images of any size.

Reference: Radford et al., ICLR 2016.
"""

import math

import keras

from gradbook.networks.parts import Parts

Shape = tuple[int, ...]  # height, width, channels
SMALLEST_MAP = 8  # the image is halved until its longer side is no more than this
HIDDEN = 128


def usual_channels(shape: Shape) -> list[int]:
    """The width at each scale, from half the image's size down."""
    halvings = max(1, math.ceil(math.log2(max(shape[:2]) / SMALLEST_MAP)))
    return [min(32 * 2**stage, 256) for stage in range(halvings)]


def generator(shape: Shape, classes: int, parts: Parts) -> keras.Model:
    """From `noise`, and a `label` if there are classes, to an `image` with values from 0 to 255."""
    height, width, colours = shape
    widest, *others = channels = parts.model.channels or usual_channels(shape)[::-1]
    scale = 2 ** len(channels)
    rows, columns = math.ceil(height / scale), math.ceil(width / scale)

    inputs = {"noise": keras.Input((parts.model.noise_size,), name="noise")}
    x = inputs["noise"]
    if classes:
        inputs["label"] = keras.Input((), dtype="int32", name="label")
        # If the label starts as loud as the noise, each class soon collapses to one image.
        quiet = keras.initializers.RandomNormal(stddev=0.1)
        x = keras.layers.Concatenate()([x, keras.layers.Embedding(classes, 64, quiet)(inputs["label"])])
    x = keras.layers.Reshape((rows, columns, widest))(parts.dense(x, rows * columns * widest))
    biased = parts.model.normalization in (None, "none")
    for each in others:
        x = keras.layers.Conv2DTranspose(each, 4, 2, "same", use_bias=biased, **parts.kernel_options())(x)
        x = parts.activate(parts.normalize(x))
    x = keras.layers.Conv2DTranspose(colours, 4, 2, "same", **parts.kernel_options(head=True))(x)
    if (rows * scale, columns * scale) != (height, width):
        x = keras.layers.Cropping2D(((0, rows * scale - height), (0, columns * scale - width)))(x)
    x = keras.layers.Activation("tanh", dtype="float32")(x)
    image = keras.layers.Rescaling(127.5, 127.5, dtype="float32", name="image")(x)
    return keras.Model(inputs, image, name="generator")


def discriminator(shape: Shape, classes: int, parts: Parts) -> keras.Model:
    """From an `image` to `real`, the logit of its being real, and two numbers for each class.

    `projection` is added to that logit if the image is said to be of the class (Miyato and Koyama, ICLR
    2018), and `classes` are the logits of its being of the class (Odena et al., ICML 2017).
    """
    image = keras.Input(shape, name="image")
    x = keras.layers.Rescaling(1 / 127.5, -1)(image)
    for channels in parts.model.discriminator_channels or usual_channels(shape):
        x = keras.layers.Conv2D(channels, 4, 2, "same", **parts.kernel_options())(x)
        x = keras.layers.LeakyReLU(0.2)(x)
    x = keras.layers.Dense(HIDDEN, **parts.kernel_options())(keras.layers.Flatten()(x))
    x = keras.layers.LeakyReLU(0.2)(x)
    widths = {"real": 1} | ({"projection": classes, "classes": classes} if classes else {})
    outputs = {name: parts.head(x, units, name) for name, units in widths.items()}
    return keras.Model(image, outputs, name="discriminator")
