"""The image augmentations."""

import keras
import numpy as np
import pytest
import tensorflow as tf

from gradbook.nn import layers

GEOMETRIC = {
    "shift": lambda **options: layers.RandomShift(2, seed=0, **options),
    "flip": lambda **options: layers.RandomFlip("horizontal_and_vertical", seed=0, **options),
    "crop": lambda **options: layers.RandomCrop(4, 5, seed=0, **options),
    "rotation": lambda **options: layers.RandomRotation(0.3, interpolation="nearest", seed=0, **options),
}
ALL = GEOMETRIC | {
    "brightness": lambda **options: layers.RandomBrightness(0.3, seed=0, **options),
    "contrast": lambda **options: layers.RandomContrast(0.5, seed=0, **options),
    "cutout": lambda **options: layers.RandomCutout(3, seed=0, **options),
}
grey_and_colour = pytest.mark.parametrize("channels", [1, 3])


def image(channels=3):
    return np.arange(1, 1 + 6 * 7 * channels, dtype="uint8").reshape(6, 7, channels)


def augment(layer, picture, copies=300):
    return np.array(layer(np.stack([picture] * copies), training=True))


def distinct(pictures):
    return {np.ascontiguousarray(picture).tobytes() for picture in pictures}


def windows(picture, height, width):
    corners = np.ndindex(picture.shape[0] - height + 1, picture.shape[1] - width + 1)
    return [picture[top : top + height, left : left + width] for top, left in corners]


@pytest.mark.parametrize("name", ALL)
def test_each_example_and_step_gets_its_own_draw_and_keeps_its_dtype(name):
    layer = ALL[name]()
    first, second = augment(layer, image(), 20), augment(layer, image(), 20)
    assert first.dtype == np.uint8
    assert len(distinct(first)) >= 4
    assert not np.array_equal(first, second)


@pytest.mark.parametrize("name", ALL)
def test_nothing_is_random_outside_training(name):
    expected = image()[1:5, 1:6] if name == "crop" else image()
    np.testing.assert_array_equal(ALL[name]()(image()[None])[0], expected)


@pytest.mark.parametrize("name", ALL)
def test_layout_and_unknown_sizes_do_not_change_the_result(name):
    batch, compiled = np.stack([image()] * 5), ALL[name]()
    expected = ALL[name]()(batch, training=True)
    first = ALL[name](data_format="channels_first")(batch.transpose(0, 3, 1, 2), training=True)
    np.testing.assert_array_equal(np.transpose(first, (0, 2, 3, 1)), expected)
    np.testing.assert_array_equal(ALL[name]()(image(), training=True), expected[0])
    unknown = [tf.TensorSpec((None, None, None, 3), tf.uint8)]
    np.testing.assert_array_equal(tf.function(lambda x: compiled(x, training=True), unknown)(batch), expected)


@pytest.mark.parametrize("name", [name for name in ALL if name != "rotation"])
def test_xla_compiles_it(name):
    layer = ALL[name]()
    compiled = tf.function(
        lambda x: layer(x, training=True), [tf.TensorSpec((None, 6, 7, 1), tf.uint8)], jit_compile=True
    )
    assert len(distinct(compiled(np.stack([image(1)] * 20)))) >= 4


def test_an_exported_model_does_not_augment(tmp_path):
    batch = np.stack([image()] * 4).astype("float32")
    model = keras.Sequential(
        [keras.Input((6, 7, 3)), *(make() for name, make in ALL.items() if name != "crop")]
    )
    model(batch)
    model.export(tmp_path, verbose=False)
    np.testing.assert_array_equal(tf.saved_model.load(tmp_path).serve(batch), batch)


@pytest.mark.parametrize("name", GEOMETRIC)
def test_segmentation_masks_move_with_their_images(name):
    batch = np.stack([image()] * 9)
    inputs = {"images": batch, "segmentation_masks": batch[..., :1].astype("int32"), "labels": np.arange(9)}
    outputs = GEOMETRIC[name]()(inputs, training=True)
    np.testing.assert_array_equal(outputs["segmentation_masks"], outputs["images"][..., :1])
    np.testing.assert_array_equal(outputs["labels"], np.arange(9))


@grey_and_colour
@pytest.mark.parametrize(
    ("fill_mode", "numpy_mode"),
    [("constant", "constant"), ("nearest", "edge"), ("reflect", "symmetric"), ("wrap", "wrap")],
)
def test_shift_gives_every_window_of_the_padded_image_and_nothing_else(channels, fill_mode, numpy_mode):
    fill = {"constant_values": 200} if fill_mode == "constant" else {}
    padded = np.pad(image(channels), ((2, 2), (2, 2), (0, 0)), numpy_mode, **fill)
    shifted = augment(layers.RandomShift(2, fill_mode, 200, seed=0), image(channels))
    assert distinct(shifted) == distinct(windows(padded, 6, 7))


@grey_and_colour
def test_crop_gives_every_window(channels):
    assert distinct(augment(ALL["crop"](), image(channels))) == distinct(windows(image(channels), 4, 5))


def test_crop_enlarges_an_image_that_is_too_small():
    assert augment(layers.RandomCrop(8, 8), image(), 2).shape == (2, 8, 8, 3)


@grey_and_colour
@pytest.mark.parametrize(("options", "axis"), [({}, 1), ({"mode": "vertical"}, 0)])
def test_flip_mirrors_half_of_the_images(channels, options, axis):
    picture = image(channels)
    flipped = augment(layers.RandomFlip(seed=0, **options), picture, 1000)
    assert distinct(flipped) == distinct([picture, np.flip(picture, axis)])
    assert np.mean((flipped == picture).all((1, 2, 3))) == pytest.approx(0.5, abs=0.05)


def test_rotation_turns_as_keras_does():
    picture, turn = image().astype("float32"), (0.1, 0.1)
    ours, theirs = (
        augment(layer(turn), picture, 1) for layer in (layers.RandomRotation, keras.layers.RandomRotation)
    )
    np.testing.assert_allclose(ours, theirs, atol=1e-3)


@pytest.mark.parametrize("scale", [1.0, 255.0])
def test_brightness_works_in_the_range_of_the_data(scale):
    picture = np.linspace(-0.5, 0.5, 12, dtype="float32").reshape(2, 2, 3) * scale
    change = (augment(layers.RandomBrightness(0.2, seed=0), picture) - picture).reshape(300, -1) / scale
    np.testing.assert_allclose(np.ptp(change, axis=1), 0, atol=1e-6)
    np.testing.assert_allclose([change.min(), change.max()], [-0.2, 0.2], atol=0.01)


def test_brightness_saturates_instead_of_wrapping_round():
    picture = np.array([[[0], [250]]], "uint8")
    assert augment(layers.RandomBrightness((0.2, 0.2)), picture, 1).ravel().tolist() == [51, 255]
    assert augment(layers.RandomBrightness((0.2, 0.2), (0, 250)), picture, 1).ravel().tolist() == [50, 250]


def test_contrast_stretches_each_channel_about_its_mean():
    picture = image() - np.float32(100)
    stretched = augment(layers.RandomContrast((0.5, 0.2), seed=0), picture)
    np.testing.assert_allclose(stretched.mean((1, 2)) - picture.mean((0, 1)), 0, atol=1e-3)
    ratios = stretched.std((1, 2)) / picture.std((0, 1))
    np.testing.assert_allclose([ratios.min(), ratios.max()], [0.5, 1.2], atol=0.02)


def test_cutout_blanks_a_square_around_any_pixel():
    expected = []
    for row, column in np.ndindex(6, 7):
        expected.append(image())
        expected[-1][max(0, row - 1) : row + 2, max(0, column - 1) : column + 2] = 0
    assert distinct(augment(ALL["cutout"](), image(), 600)) == distinct(expected)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: layers.RandomShift(0.1), "whole number"),
        (lambda: layers.RandomFlip("sideways"), "'horizontal'"),
        (lambda: layers.RandomRotation(15), "between -1 and 1"),
        (lambda: layers.RandomFlip()(np.ones((2, 3)), training=True), r"got shape \(2, 3\)"),
        (
            lambda: layers.RandomFlip()({"images": image(), "bounding_boxes": np.ones(4)}, training=True),
            "boxes",
        ),
    ],
)
def test_mistakes_are_named(mistake, message):
    with pytest.raises(ValueError, match=message):
        mistake()


def test_a_resized_crop_is_a_window_inside_the_image_of_each_example_s_own():
    coordinates = np.stack(np.meshgrid(np.arange(11.0), np.arange(21.0), indexing="ij"), -1).astype("float32")
    cropped = np.array(layers.RandomResizedCrop(0.4, seed=0)(np.stack([coordinates] * 300), training=True))
    first, last = cropped[:, 0, 0], cropped[:, -1, -1]
    kept = (last - first) / (10, 20)
    np.testing.assert_allclose([kept.min(0), kept.max(0)], [[0.6, 0.6], [1, 1]], atol=0.02)
    # Past an edge the reflection would bend the ramp.
    np.testing.assert_allclose(cropped, first[:, None, None] + kept[:, None, None] * coordinates, atol=1e-3)
    assert (first.max(0) > (3, 6)).all()
