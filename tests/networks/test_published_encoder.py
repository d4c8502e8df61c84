"""The encoder as gradbook loads it, against the ONNX copy that was exported from PyTorch."""

import keras
import numpy as np
import pytest
from numpy.testing import assert_allclose

from gradbook.features.pretrained_text import EncoderTokens
from gradbook.features.token_rows import padded_rows
from gradbook.networks.bert import bert
from gradbook.nn.layers.padding import RealSteps
from gradbook.params.model import ModelParams
from gradbook.training.inference import infer

ONNX_COPY, ONNX_REVISION = "Xenova/all-MiniLM-L6-v2", "751bff37182d3f1213fa05d7196b954e230abad9"
TEXTS = ["A stirring, funny re-imagining of Beauty and the Beast.", "", "Naïve 東京 🙂", "so very long " * 40]


@pytest.mark.real_data
def test_minilm_equals_its_published_onnx_copy():
    onnxruntime = pytest.importorskip("onnxruntime")
    from huggingface_hub import hf_hub_download

    model = ModelParams(pretrained="sentence-transformers/all-MiniLM-L6-v2")
    ids = [encoding.ids for encoding in EncoderTokens.read(model).encodings(TEXTS)]
    assert ids[1] == [101, 102]  # [CLS] and [SEP]
    tokens = keras.Input((None,), dtype="int32", name="text")
    network = keras.Model(tokens, bert(tokens, RealSteps()(tokens), model))
    (ours,) = infer(network, {"text": padded_rows([np.add(row, 1) for row in ids], len(ids), 128)}).values()

    session = onnxruntime.InferenceSession(
        hf_hub_download(ONNX_COPY, "onnx/model.onnx", revision=ONNX_REVISION)
    )
    for row, vectors in zip(ids, ours, strict=True):
        alone = np.array([row])
        given = {"input_ids": alone, "attention_mask": np.ones_like(alone), "token_type_ids": 0 * alone}
        assert_allclose(vectors[: len(row)], session.run(None, given)[0][0], rtol=0, atol=1e-4)
