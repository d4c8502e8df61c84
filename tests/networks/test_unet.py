import numpy as np
import pytest

from gradbook.features.schema import Feature
from gradbook.networks.parts import Parts
from gradbook.networks.unet import unet
from gradbook.nn.layers.skips import CropLike
from gradbook.nn.testing import check_layer
from gradbook.params import Params
from gradbook.params.loading import with_changes


@pytest.mark.parametrize("pretrained", [False, True])
def test_one_network_answers_for_every_pixel_of_any_size(pretrained, tiny_resnet):
    changes = {"model.channels": [4, 4, 4], "model.pretrained": str(tiny_resnet) if pretrained else None}
    feature = Feature("image", "image", (8, 8, 1), "uint8", mean=(100.0,), variance=(900.0,))
    network = unet(feature, Parts(with_changes(Params(), changes), 10), 3, "logits")
    for size in [(1, 1), (45, 18), (16, 32)]:
        assert network(np.zeros((2, *size, 1), "uint8")).shape == (2, *size, 3)


def test_cropping_keeps_the_top_left():
    images, like = np.arange(32, dtype="float32").reshape(2, 4, 4, 1), np.zeros((2, 3, 2, 5), "float32")
    np.testing.assert_array_equal(CropLike()([images, like]), images[:, :3, :2])
    check_layer(CropLike(), [images, like])
