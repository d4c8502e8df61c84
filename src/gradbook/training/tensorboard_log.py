"""Each epoch's logs, as TensorBoard reads them. It needs no TensorFlow."""

from pathlib import Path

import keras
from tensorboard.summary import Writer


class TensorBoardLog(keras.callbacks.Callback):
    """A run for each seed, below `folder`. A resumed fit adds to its own."""

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self._folder = folder

    def on_train_begin(self, logs: dict[str, float] | None = None) -> None:
        self._writer = Writer(str(self._folder / f"seed-{self.params['seed']}"))

    def on_epoch_end(self, epoch: int, logs: dict[str, float]) -> None:
        for name, value in logs.items():
            if isinstance(value, int | float):
                self._writer.add_scalar(name, value, epoch + 1)
        self._writer.flush()

    def on_train_end(self, logs: dict[str, float] | None = None) -> None:
        self._writer.close()
