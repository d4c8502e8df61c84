import numpy as np
import pytest
from scipy import ndimage, special
from sklearn import metrics

from gradbook.tasks.segmentation.scores import add_pixels, empty_sums, pooled_scores
from gradbook.tasks.segmentation.tiles import tiled


def test_tiles_give_what_the_whole_image_would_and_each_pixel_once():
    def network(batch):  # it sees 4 pixels to each side, which is the margin of the window's 32 rows
        assert batch.shape[1:3] == (32, 40)
        return {"greatest": ndimage.maximum_filter(batch, (1, 9, 9, 1))}

    rng = np.random.default_rng(0)
    images = [rng.random((*size, 1)) for size in [(1, 1), (32, 40), (33, 41), *rng.integers(1, 200, (30, 2))]]
    outputs = [np.zeros_like(image) for image in images]
    for number, area, output in tiled(network, images, (32, 40)):
        outputs[number][area] += output["greatest"]
    for image, output in zip(images, outputs, strict=True):
        np.testing.assert_array_equal(output, ndimage.maximum_filter(image, (9, 9, 1)))


def test_scores_are_scikit_learn_s_on_all_counted_pixels_together():
    rng = np.random.default_rng(0)
    masks = np.array([rng.choice([0, 1, 2, 255], (9, 7), p=rng.dirichlet(np.ones(4))) for _ in range(5)])
    logits = rng.normal(size=(*masks.shape, 4)) - [
        0,
        0,
        0,
        99,
    ]  # the last class is neither there nor predicted
    sums = empty_sums(5, 4)
    for row in range(5):
        add_pixels(sums, row, logits[row], masks[row])
    truth, z = masks[masks != 255], logits[masks != 255]
    each = metrics.jaccard_score(truth, z.argmax(1), average=None)
    expected = {
        "loss": metrics.log_loss(truth, special.softmax(z[:, :3], 1)),
        "mean_iou": each.mean(),
        "dice": metrics.f1_score(truth, z.argmax(1), average="macro"),
        "accuracy": metrics.accuracy_score(truth, z.argmax(1)),
    } | dict(zip(["iou_a", "iou_b", "iou_c"], each, strict=True))
    assert pooled_scores(sums, "abcd", dice_weight=0) == pytest.approx(expected)
