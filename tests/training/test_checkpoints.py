import errno
import os

import numpy as np
import pytest

from gradbook.training.checkpoints import Checkpoint, is_plain, pack, unpack


def test_nested_state_comes_back_with_its_types():
    state = {
        "best": np.float32(0.1),
        3: (None, True, [np.inf, "é"]),
        "dict": {"array": np.arange(3, dtype="uint8")},
    }
    assert is_plain(state)
    assert repr(unpack(pack(state))) == repr(state)


def test_objects_are_not_plain():
    assert not any(map(is_plain, [print, [print], {"a": np.array([None])}]))


def test_a_failed_write_keeps_the_previous_checkpoint(tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    checkpoint = Checkpoint(tmp_path / "fit.npz")
    checkpoint.write({"step": 1})
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match=r"fit\.npz"):
        checkpoint.write({"step": 2})
    assert unpack(checkpoint.read()) == {"step": 1}
    assert list(tmp_path.iterdir()) == [checkpoint.path]
