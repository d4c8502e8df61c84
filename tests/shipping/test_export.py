import dataclasses

import numpy as np
import pandas as pd
import pytest

import gradbook
from gradbook.errors import GradbookError
from gradbook.shipping.export import formats

SLOW = pytest.mark.slow


def exported(project, name):
    project.printed = project.command("export", "--format", name)
    form = formats.FORMATS[name]
    return form.load(project.path / "exports" / name / form.file)


@pytest.mark.parametrize(
    "name", ["onnx", pytest.param("savedmodel", marks=SLOW), pytest.param("litert", marks=SLOW)]
)
def test_a_caller_who_follows_the_card_gets_the_answers_of_predict(shop, orders, name):
    run, new = exported(shop, name), orders(30, seed=1)
    card, beside = (
        (shop.path / "exports" / name / "MODEL_CARD.md").read_text(),
        shop.json(f"exports/{name}/preprocessing.json"),
    )
    assert "The columns `price`, `age (years)`, `member`, `placed`, in that order" in card
    assert f"Outputs on {shop.prepared.summary['splits']['dev']['examples']} dev examples" in shop.printed
    assert "- dev: `loss`" in card

    days = (new["placed"] - pd.Timestamp("1970-01-01")).dt.days
    numbers = np.c_[new[["price", "age (years)", "member"]], days].astype("float32")
    known = beside["codecs"]["categories"]["values"]["region"]
    categories = np.array([[known.index(region) + 1] for region in new["region"]], "int32")
    rows = [run({"numbers": numbers[[at]], "categories": categories[[at]]}) for at in range(len(new))]

    expected, yes = (
        gradbook.load(shop.path / "models").predict(new),
        beside["classes"]["returned"].index("yes"),
    )
    assert np.isnan(numbers).any()
    np.testing.assert_allclose(
        [row["target_probabilities"][0, yes] for row in rows], expected["returned/probability_yes"], atol=1e-4
    )
    np.testing.assert_allclose(
        [row["target_2_value"][0] for row in rows], expected["refund/prediction"], atol=0.02
    )


@pytest.mark.parametrize(
    "name", ["litert", pytest.param("savedmodel", marks=SLOW), pytest.param("onnx", marks=SLOW)]
)
def test_images_go_in_as_bytes_and_nothing_random_comes_along(bars, shapes, name):
    run, pictures = exported(bars, name), shapes(6, seed=1)[0]
    found = np.concatenate([run({"image": picture[None]})["target_probabilities"] for picture in pictures])
    expected = gradbook.load(bars.path / "models").predict(pictures).filter(like="probability")
    np.testing.assert_allclose(found, expected, atol=1e-4)


@SLOW
@pytest.mark.parametrize(
    ("architecture", "name"), [("ngrams", "onnx"), ("bilstm", "litert"), ("transformer", "onnx")]
)
def test_text_needs_only_the_tokenizer_that_lies_beside_it(reviews, architecture, name):
    from tokenizers import Tokenizer

    project, text = reviews(architecture), "The fine plot"
    run = exported(project, name)
    ids = Tokenizer.from_file(str(project.path / "exports" / name / "text.tokenizer.json")).encode(text).ids
    padded = np.pad(ids, (0, project.params.data.text_length - len(ids))).astype("int32")
    expected = gradbook.load(project.path / "models").predict(text).filter(like="probability")
    np.testing.assert_allclose(run({"text": padded[None]})["target_probabilities"], expected, atol=1e-4)


def test_an_export_that_answers_otherwise_or_does_not_load_leaves_nothing(shop, monkeypatch):
    real = formats.FORMATS["savedmodel"]

    def skewed(path):
        run = real.load(path)
        return lambda inputs: {name: 1.1 * values for name, values in run(inputs).items()}

    for change, message in [
        ({"load": skewed}, "differ from Keras's"),
        ({"write": lambda graph, path: 1 / 0}, "cannot be exported as savedmodel"),
    ]:
        monkeypatch.setitem(formats.FORMATS, "savedmodel", dataclasses.replace(real, **change))
        with pytest.raises(GradbookError, match=message):
            shop.command("export", "--output", "out/here")
        assert list((shop.path / "out").iterdir()) == []


def test_a_folder_of_the_users_and_an_unknown_format_are_refused(shop):
    with pytest.raises(GradbookError, match="metrics exists, and is no earlier export"):
        shop.command("export", "--output", "metrics")
    with pytest.raises(GradbookError, match='Did you mean "onnx"'):
        shop.command("export", "--format", "onxx")


def test_an_autoencoder_takes_raw_numbers_and_then_one_hot_categories(start, orders, tmp_path):
    table = orders(200)[["price", "region"]]
    table.to_csv(tmp_path / "orders.csv", index=False)
    settings = {"task": "autoencoding", "train.epochs": 1, "model.code_size": 2}
    project = start(tmp_path / "orders.csv", settings).run("prepare train")
    run = exported(project, "litert")
    known = project.json("exports/litert/preprocessing.json")["codecs"]["categories"]["values"]["region"]
    row = [table["price"][0], 0, *(each == table["region"][0] for each in known)]
    expected = gradbook.load(project.path / "models").predict(table[:1]).filter(like="code_")
    np.testing.assert_allclose(run({"numbers": np.array([row], "float32")})["code"], expected, atol=1e-4)
    assert "Last come `region`, one-hot" in (project.path / "exports/litert/MODEL_CARD.md").read_text()
