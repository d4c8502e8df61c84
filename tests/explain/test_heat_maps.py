import keras
import numpy as np
import pytest
from keras import layers
from PIL import Image
from scipy import special

from gradbook.errors import GradbookError
from gradbook.explain import Probe, cam, grad_cam, occlusion, saliency

CLASSES = np.array([0, 1, 2, 3, 1])


def enlarged(maps):
    return np.array([Image.fromarray(m.astype("float32")).resize((12, 8), Image.BILINEAR) for m in maps])


def test_saliency_is_the_slope_of_the_logit_however_the_model_is_written(any_model, known):
    expected = np.abs(known.slopes(known.images, np.eye(4)[CLASSES])).max(axis=-1)
    np.testing.assert_allclose(saliency(any_model, known.images, CLASSES), expected, rtol=1e-4, atol=1e-9)


def test_cam_is_the_formula_and_grad_cam_is_cam_over_the_positions(any_model, known):
    weighted = np.einsum("nijk,kn->nij", known.maps(known.images), known.dense[0][:, CLASSES])
    expected = enlarged(np.maximum(weighted, 0))
    assert expected.max() > 1
    np.testing.assert_allclose(cam(any_model, known.images, CLASSES), expected, atol=1e-4)
    np.testing.assert_allclose(grad_cam(any_model, known.images, CLASSES) * 4 * 6, expected, atol=1e-4)


def test_unpooled_slopes_change_nothing_before_pooling_and_find_the_place_before_flatten(known):
    pooling = known.model("logits")
    np.testing.assert_allclose(
        grad_cam(pooling, known.images, pooled=False), grad_cam(pooling, known.images), atol=1e-6
    )
    model = keras.Sequential([keras.Input((2, 2, 1)), layers.Conv2D(1, 1), layers.Flatten(), layers.Dense(2)])
    model.set_weights([np.ones((1, 1, 1, 1)), np.zeros(1), np.outer([2, -1, -1, -1], [1, 0]), np.zeros(2)])
    assert not grad_cam(model, np.ones((1, 2, 2)), 0).any()
    np.testing.assert_allclose(grad_cam(model, np.ones((1, 2, 2)), 0, pooled=False)[0], [[2, 0], [0, 0]])


def test_the_model_is_left_as_it_was(any_model, known):
    before = np.asarray(any_model(known.images, training=False))
    grad_cam(any_model, known.images)
    np.testing.assert_array_equal(any_model(known.images, training=False), before)
    assert not any("call" in vars(layer) for layer in (any_model, *any_model.layers))


def test_the_class_is_by_default_the_answer_and_may_be_one_hot(known):
    model, answers = known.model("logits"), known.logits(known.images).argmax(axis=1)
    expected = saliency(model, known.images, np.eye(4)[answers])
    np.testing.assert_array_equal(saliency(model, known.images), expected)


def test_a_layer_inside_a_backbone_can_be_named(known):
    model = known.model("nested")
    maps = np.maximum(known.before_relu(known.images), 0)
    expected = np.maximum(maps @ known.dense[0][:, 1] / (8 * 12), 0)
    np.testing.assert_allclose(grad_cam(model, known.images, 1, "conv"), expected, atol=1e-6)
    np.testing.assert_array_equal(
        grad_cam(model, known.images, 1, "backbone"), grad_cam(model, known.images, 1)
    )
    with pytest.raises(GradbookError, match='Did you mean "conv"'):
        grad_cam(model, known.images, 1, "cnv")


def test_one_sigmoid_is_two_classes_with_opposite_evidence():
    model = keras.Sequential(
        [
            keras.Input((2, 2, 1)),
            layers.Conv2D(1, 1),
            layers.GlobalAveragePooling2D(),
            layers.Dense(1, "sigmoid"),
        ]
    )
    model.set_weights([np.ones((1, 1, 1, 1)), np.zeros(1), np.full((1, 1), 400.0), np.zeros(1)])
    image = np.array([[3.0, 0], [0, -1]]).reshape(1, 2, 2, 1)  # the sigmoid is at 1, with no slope left
    for method, scale in ((cam, 200), (grad_cam, 50)):
        np.testing.assert_allclose(method(model, image)[0] / scale, [[3, 0], [0, 0]])
        np.testing.assert_allclose(method(model, image, 0)[0] / scale, [[0, 0], [0, 1]])


def test_a_shared_layer_is_read_at_its_last_call():
    inputs, relu = keras.Input((2, 2, 1)), layers.ReLU()
    x = relu(layers.Conv2D(1, 1)(relu(layers.Conv2D(1, 1)(inputs))))
    model = keras.Model(inputs, layers.Dense(2)(layers.GlobalAveragePooling2D()(x)))
    one = np.ones((1, 1, 1, 1))
    model.set_weights([one, np.zeros(1), -one, np.full(1, 4), np.full((1, 2), 4), np.zeros(2)])
    np.testing.assert_allclose(grad_cam(model, np.arange(4.0).reshape(1, 2, 2), 0)[0], [[4, 3], [2, 1]])


def test_of_two_images_and_two_outputs_the_named_ones_are_explained():
    inputs = {name: keras.Input((2, 2, 1), name=name) for name in ("left", "right")}
    pooled = [
        layers.GlobalAveragePooling2D()(layers.Conv2D(1, 1, use_bias=False)(x)) for x in inputs.values()
    ]
    joined = layers.Concatenate()(pooled)
    outputs = {name: layers.Dense(2, use_bias=False, name=name)(joined) for name in ("a", "b")}
    model = keras.Model(inputs, outputs)
    model.set_weights([np.full(weight.shape, 2.0) for weight in model.weights])
    model.get_layer("b").kernel.assign(np.full((2, 2), 6.0))
    given = {"left": np.eye(2)[None], "right": 1 - np.eye(2)[None]}
    for name, image in given.items():
        np.testing.assert_allclose(grad_cam(model, given, image=name, output="a"), image)
        np.testing.assert_allclose(grad_cam(model, given, image=name, output="b"), 3 * image)
    with pytest.raises(GradbookError, match="2 outputs"):
        grad_cam(model, given)


def test_an_ensembles_mean_probabilities_become_logits(known):
    inputs = keras.Input(known.images.shape[1:])
    members = [known.model("softmax")(inputs), known.model("softmax")(255 - inputs)]
    probe = Probe(keras.Model(inputs, layers.Average()(members)), known.images)
    each = [special.softmax(known.logits(images), axis=1) for images in (known.images, 255 - known.images)]
    np.testing.assert_allclose(special.softmax(probe.logits(), axis=1), np.mean(each, axis=0), atol=1e-5)


def test_occlusion_is_the_mean_fall_in_log_odds_over_the_squares_on_a_pixel(known):
    def odds(image):
        return special.logit(special.softmax(known.logits(image[None])[0])[2])

    image, falls, squares = known.images[0].astype(float), np.zeros((8, 12)), np.zeros((8, 12))
    for top in (0, 3, 4):
        for left in (0, 3, 6, 8):
            covered, square = image.copy(), np.s_[top : top + 4, left : left + 4]
            covered[square] = image.mean(axis=(0, 1))
            falls[square] += odds(image) - odds(covered)
            squares[square] += 1
    found = occlusion(known.model("sequential"), known.images[:1], 2, patch=4, stride=3)
    np.testing.assert_allclose(found[0], falls / squares, atol=1e-5)


def test_what_a_network_cannot_give_is_refused_with_what_it_can(known, linear):
    dense_only = linear(np.ones((8 * 12 * 3, 2)), (8, 12, 3))
    with pytest.raises(GradbookError, match="Use saliency or occlusion"):
        grad_cam(dense_only, known.images)
    for ending in (
        [layers.Flatten()],
        [layers.GlobalMaxPooling2D()],
        [layers.GlobalAveragePooling2D(), layers.Dense(6, "relu")],
    ):
        keras.utils.set_random_seed(0)
        model = keras.Sequential([keras.Input((8, 12, 3)), layers.Conv2D(6, 3), *ending, layers.Dense(2)])
        with pytest.raises(GradbookError, match="Grad-CAM works"):
            cam(model, known.images)


def test_bad_arguments_are_named(known):
    model = known.model("logits")
    with pytest.raises(GradbookError, match=r"batch of shape \(None, 8, 12, 3\), but was given \(8, 12, 3\)"):
        saliency(model, known.images[0])
    with pytest.raises(GradbookError, match="from 0 to 3"):
        saliency(model, known.images, 4)
    with pytest.raises(GradbookError, match="stride"):
        occlusion(model, known.images, patch=9)
