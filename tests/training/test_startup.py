import sys

import pytest

LOOK = """
import gc, os, sys
from gradbook.training import startup

if sys.argv[1] == "command":
    startup.own_process()
startup.import_keras("tensorflow", "cpu")
print(os.environ["CUDA_VISIBLE_DEVICES"], gc.isenabled(), gc.get_freeze_count() > 100_000)
"""


@pytest.mark.slow
@pytest.mark.parametrize(("caller", "expected"), [("command", "-1 True True"), ("library", "0 True False")])
def test_only_a_command_hides_the_gpus_and_freezes_objects(
    folder_at, tmp_path, monkeypatch, caller, expected
):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0")
    assert folder_at(tmp_path).run(sys.executable, "-c", LOOK, caller).stdout.strip() == expected
