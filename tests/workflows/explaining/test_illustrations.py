import numpy as np

from gradbook.data.prepared import Prepared


def stored(project, name):
    return np.load(project.path / "reports" / "evaluation" / f"{name}.npy")


def page(project):
    return (project.path / "reports" / "index.html").read_text(encoding="utf-8")


def test_grad_cam_on_an_error_lights_the_corner_that_misled(corners):
    dev = Prepared(corners.path / "data" / "prepared").arrays("dev")
    answers, sureness = stored(corners, "dev/target"), stored(corners, "dev/target_probabilities").max(axis=1)
    wrong = np.flatnonzero(answers != dev["target"])
    worst = wrong[np.argsort(-sureness[wrong])][:12]
    maps = stored(corners, "error_heat/maps")
    assert len(maps) == len(worst) > 2
    for row, (for_the_prediction, _) in zip(worst, maps, strict=True):
        square = dev["image"][row, ..., 0] == 200
        assert for_the_prediction[square].mean() > 2 * for_the_prediction[~square].mean()
    assert page(corners).count("<figcaption>for the prediction") == len(worst)


def test_augmented_examples_are_their_originals_shifted(corners):
    train = Prepared(corners.path / "data" / "prepared").arrays("train")
    rows, draws = stored(corners, "augmented/rows"), stored(corners, "augmented/images")
    shifts = {
        next(
            (down, right)
            for down in range(3)
            for right in range(3)
            if np.array_equal(draw[down : down + 14, right : right + 14], original[1:15, 1:15])
        )
        for original, own in zip(train["image"][rows], draws, strict=True)
        for draw in own
    }
    assert len(shifts) > 4
    assert len(set(train["target"][rows[:2]])) == 2
    assert page(corners).count('alt="augmented"') == 6 * 4


def test_the_pictures_repeat_to_the_byte(corners, tmp_path):
    again = corners.copy(tmp_path / "project").stages("evaluate report")
    assert page(again) == page(corners)


def test_a_network_without_maps_or_augmentation_gets_neither(corners, tmp_path):
    plain = {"model.architecture": "mlp", "model.channels": None, "augment.shift": 0, "train.epochs": 1}
    text = page(corners.copy(tmp_path / "project").set(plain).stages("train evaluate report"))
    assert "Predicted:" in text
    assert "Grad-CAM" not in text
    assert "Augmented" not in text
