"""The parts of a detector, on whichever backend is active."""

import keras
import numpy as np
import pytest
from keras import ops

from gradbook.nn.anchors import AnchorGrid
from gradbook.nn.boxes import giou, iou, non_max_suppression
from gradbook.nn.layers.boxes import DecodeBoxes, RandomBoxWarp
from gradbook.nn.losses.yolo import YoloLoss
from gradbook.nn.testing import check_gradients, check_layer

GRID = AnchorGrid((40, 64), [(6, 6), (20, 10), (10, 20), (30, 30)], [8, 16, 16, 16])
ONE_CELL = AnchorGrid((16, 16), [(8, 8), (2, 2)], 16)
numpy = ops.convert_to_numpy


def random_boxes(*shape, seed=0):
    rng = np.random.default_rng(seed)
    starts = rng.uniform(0, 0.6, (*shape, 2))
    return np.concatenate([starts, starts + rng.uniform(0.05, 0.4, (*shape, 2))], axis=-1).astype("float32")


def test_iou_and_giou_agree_with_counting_squares():
    boxes = np.rint(random_boxes(30) * 40).astype(int)
    covered = np.zeros((30, 40, 40), bool)
    for mask, (left, top, right, bottom) in zip(covered, boxes, strict=True):
        mask[top:bottom, left:right] = True
    either = covered[:, None] | covered[None]
    union, shared = either.sum(axis=(2, 3)), (covered[:, None] & covered[None]).sum(axis=(2, 3))
    hull = np.prod([[[np.ptp(np.nonzero(mask), axis=1) + 1 for mask in row] for row in either]], axis=-1)[0]
    np.testing.assert_allclose(numpy(iou(boxes[:, None], boxes[None])), shared / union, atol=1e-6)
    expected = shared / union - (hull - union) / hull
    np.testing.assert_allclose(numpy(giou(boxes[:, None], boxes[None])), expected, atol=1e-6)


def test_boxes_with_no_area_overlap_nothing():
    assert float(iou([1, 1, 1, 1], [1, 1, 1, 1])) == 0
    assert np.isfinite(float(giou([1, 1, 1, 1], [1, 1, 1, 1])))


def test_giou_has_the_right_gradient():
    assert check_gradients(lambda pair: giou(*pair), [random_boxes(9), random_boxes(9, seed=1)]) < 1e-6


def test_a_person_on_a_bicycle_keeps_both_boxes():
    person, bicycle, person_again = [10, 0, 50, 90], [10, 10, 52, 95], [11, 0, 50, 88]
    boxes, scores = [person, bicycle, person_again], [0.8, 0.9, 0.7]
    assert non_max_suppression(boxes, scores, classes=[0, 1, 0]).tolist() == [1, 0]
    assert non_max_suppression(boxes, scores).tolist() == [1]


def test_a_suppressed_box_suppresses_no_other():
    chain = [[0, 0, 10, 1], [3, 0, 13, 1], [6, 0, 16, 1]]
    assert non_max_suppression(chain, [3, 2, 1]).tolist() == [0, 2]
    assert non_max_suppression(chain, [3, 2, 1], limit=1).tolist() == [0]
    assert non_max_suppression([], []).tolist() == []


def test_encoding_then_decoding_boxes_returns_them():
    boxes = random_boxes(4, 5)
    owners = numpy(GRID.assign(boxes, np.ones((4, 5), bool)))
    assert all(set(row) == {-1, 0, 1, 2, 3, 4} for row in owners)
    wanted = np.take_along_axis(boxes, owners[..., None], axis=1)
    decoded = numpy(GRID.decode(GRID.encode(wanted)))
    np.testing.assert_allclose(decoded[owners >= 0], wanted[owners >= 0], atol=1e-5)


def test_slots_are_ordered_as_a_convolution_gives_them():
    at_rest = numpy(GRID.decode(np.zeros((GRID.slots, 4), "float32"))) * [64, 40, 64, 40]
    coarse = at_rest[5 * 8 :].reshape(3, 4, 3, 4)  # after the 5 by 8 cells of stride 8
    np.testing.assert_allclose(coarse[1, 2, 1], [40 - 5, 24 - 10, 40 + 5, 24 + 10], atol=1e-4)


def test_two_objects_with_one_centre_use_two_anchors():
    """Both fit the first anchor best, and neither fits the second at all well."""
    boxes = np.array([[[0.3, 0.3, 0.7, 0.7], [0.25, 0.25, 0.75, 0.75]]], "float32")
    assert numpy(ONE_CELL.assign(boxes, [[True, True]])).tolist() == [[1, 0]]
    assert numpy(ONE_CELL.assign(boxes, [[True, False]])).tolist() == [[0, -1]]


def test_the_loss_weights_objects_against_empty_cells():
    truth = np.array([[[0.25, 0.25, 0.75, 0.75, 1]], [[0, 0, 0, 0, -1]]], "float32")
    slots = np.array([[[0.25, 0.25, 0.75, 0.5, np.log(3), 0, 0], [0, 0, 1, 1, 0, 5, 0]]] * 2, "float32")
    # The first slot has IoU = GIoU = 1/2, objectness 3/4 and class 1/2. The second has objectness 1/2.
    on_object = 3 * 0.5 + (0.5 * np.log(0.5 / 0.75) + 0.5 * np.log(0.5 / 0.25)) + np.log(2)
    losses = YoloLoss(ONE_CELL, box_weight=3, empty_weight=0.1, reduction=None)(truth, slots)
    np.testing.assert_allclose(numpy(losses), [on_object + 0.1 * np.log(2), 0.1 * np.log(8)], rtol=1e-5)


def test_cells_inside_a_crowd_cost_nothing():
    crowd = np.array([[[0, 0, 1, 1, 0, 1]], [[0, 0, 0.2, 0.2, 0, 1]]], "float32")
    losses = YoloLoss(ONE_CELL, empty_weight=1, reduction=None)(crowd, np.zeros((2, 2, 6), "float32"))
    np.testing.assert_allclose(numpy(losses), [0, 2 * np.log(2)], rtol=1e-6)


@pytest.mark.parametrize("move", [{"flip": True}, {"shift": 9}, {"rescale": 0.6}, {"rotation": 0.5}])
def test_boxes_move_with_their_objects(move):
    y, x = np.mgrid[:60, :80] + 0.5
    ellipse = ((x - 30) / 12) ** 2 + ((y - 24) / 6) ** 2 <= 1
    images = np.tile(255 * ellipse[None, ..., None], (12, 1, 1, 1)).astype("uint8")
    boxes = np.tile(np.array([18 / 80, 18 / 60, 42 / 80, 30 / 60, 2], "float32"), (12, 1, 1))
    images, moved = map(numpy, RandomBoxWarp(**move, seed=0)((images, boxes), training=True))
    assert np.abs(moved - boxes).max() > 0.05
    for image, (box,) in zip(images, moved, strict=True):
        rows, columns = np.nonzero(image[..., 0] > 127)
        seen = [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1, 2]
        np.testing.assert_allclose(box * [80, 60, 80, 60, 1], seen, atol=1)


def test_an_object_that_leaves_the_image_becomes_padding():
    images, boxes = np.zeros((40, 8, 8, 1), "uint8"), np.tile(np.float32([0, 0, 0.25, 0.25, 0]), (40, 1, 1))
    moved = numpy(RandomBoxWarp(shift=3, seed=0)((images, boxes), training=True)[1])[:, 0]
    visible = (moved[:, 2] - moved[:, 0]) * (moved[:, 3] - moved[:, 1]) * 16
    assert set(moved[:, 4]) == {-1, 0}
    assert ((moved[:, 4] == 0) == (visible > 0.25)).all()


def test_the_layers_pass_the_public_checks():
    check_layer(DecodeBoxes(GRID), (2, GRID.slots, 7))
    check_layer(RandomBoxWarp(True, 2), [np.zeros((2, 8, 8, 1), "uint8"), np.zeros((2, 3, 5), "float32")])


def test_a_detector_learns_under_plain_fit_and_is_saved_with_its_loss(tmp_path):
    keras.utils.set_random_seed(0)
    truth = np.concatenate([random_boxes(4, 2), np.ones((4, 2, 1), "float32")], axis=-1)
    layers = [keras.layers.Dense(GRID.slots * 7), keras.layers.Reshape((-1, 7)), DecodeBoxes(GRID)]
    model = keras.Sequential([keras.Input((4,)), *layers])
    model.compile(keras.optimizers.Adam(0.1), YoloLoss(GRID))
    losses = model.fit(np.eye(4), truth, batch_size=4, epochs=25, verbose=0).history["loss"]
    assert losses[-1] < losses[0] / 4
    model.save(tmp_path / "model.keras")
    assert keras.saving.load_model(tmp_path / "model.keras").loss.get_config() == model.loss.get_config()
