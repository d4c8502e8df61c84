import pytest

from gradbook.errors import GradbookError
from gradbook.params import load_params
from gradbook.workflows.search.applying import apply_changes


@pytest.fixture
def path(tmp_path):
    return tmp_path / "params.yaml"


@pytest.mark.parametrize(
    ("before", "changes", "after"),
    [
        (
            "# β\ntrain:\n    learning_rate: 1e-3      # peak\n    patience: null\n",
            {"train.learning_rate": 2.5e-05},
            "# β\ntrain:\n    learning_rate: 2.5e-05   # peak\n    patience: null\n",
        ),
        (
            "train:\r\n  epochs: 3 # few\r\n\r\n# luck\r\nseed: 1\r\n",
            {"train.epochs": 100, "train.optimizer_options.beta_2": 0.99},
            "train:\r\n  epochs: 100 # few\r\n  optimizer_options:\r\n    beta_2: 0.99\r\n"
            "\r\n# luck\r\nseed: 1\r\n",
        ),
        (
            "train: {epochs: 3}  # flow\n",
            {"train.epochs": 4, "train.optimizer": "sgd", "model.units": [8, 8]},
            "train: {optimizer: sgd, epochs: 4}  # flow\nmodel:\n  units: [8, 8]\n",
        ),
        (
            "model:\n  units:  # widths\n  - 4  # first\n  - 2\n\n# luck\nseed: 1\n",
            {"model.units": [16]},
            "model:\n  units: [16]\n  # widths\n  # first\n\n# luck\nseed: 1\n",
        ),
        ("train:\n  patience:\nseed: 1", {"train.patience": 2}, "train:\n  patience: 2\nseed: 1"),
        ("seed: 0  # alone", {"train.epochs": 2}, "seed: 0  # alone\ntrain:\n  epochs: 2"),
    ],
)
def test_only_the_values_change(path, before, changes, after):
    path.write_bytes(before.encode())
    path.chmod(0o640)
    apply_changes(path, load_params(path), changes)
    assert path.read_bytes().decode() == after
    assert path.stat().st_mode & 0o777 == 0o640
    assert list(path.parent.iterdir()) == [path]


def test_a_value_that_another_key_shares_is_left_to_the_user(path):
    path.write_text(text := "train:\n  l1: &penalty 0.5\n  l2: *penalty\n")
    with pytest.raises(GradbookError, match=r"Set by hand: train\.l1=0\.1"):
        apply_changes(path, load_params(path), {"train.l1": 0.1})
    assert path.read_text() == text


def test_a_winner_is_not_applied_to_params_that_were_not_searched(path):
    path.write_text("train: {epochs: 3}")
    searched = load_params(path)
    path.write_text("train: {epochs: 30}")
    with pytest.raises(GradbookError, match="changed during the search"):
        apply_changes(path, searched, {"train.learning_rate": 0.1})


def test_a_failed_write_leaves_the_file_whole(path, monkeypatch):
    def fail(descriptor):
        raise OSError("No space left on device")

    path.write_text("seed: 1\n")
    monkeypatch.setattr("os.fsync", fail)
    with pytest.raises(OSError, match="No space"):
        apply_changes(path, load_params(path), {"train.epochs": 2})
    assert path.read_text() == "seed: 1\n"
    assert list(path.parent.iterdir()) == [path]
