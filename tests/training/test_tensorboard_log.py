import contextlib

import pandas as pd
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from gradbook.workflows.running import run_stage


def test_each_seed_logs_what_the_history_holds(new_digits):
    folder = new_digits({"train.tensorboard": True, "train.runs": 2, "seed": 4})
    with contextlib.chdir(folder.path):
        run_stage("train")
    runs = sorted(folder.path.glob("reports/tensorboard/*/*"))
    assert [run.name for run in runs] == ["seed-4", "seed-5"]
    events = EventAccumulator(str(runs[0])).Reload().Tensors("val_loss")
    history = pd.read_csv(folder.path / "metrics" / "history.csv")
    assert [event.step for event in events] == [1, 2]
    assert [event.tensor_proto.float_val[0] for event in events] == pytest.approx(
        history["val_loss"].tolist()
    )
