import pytest

from gradbook.errors import GradbookError
from gradbook.params.train import TrainParams
from gradbook.training import hardware
from gradbook.training.engines import engine_type


@pytest.fixture
def choose(monkeypatch):
    def choose(gpus=(), nvidia=False, flags="", **train):
        monkeypatch.setattr(engine_type(), "gpus", staticmethod(lambda: list(gpus)))
        monkeypatch.setattr(hardware, "has_nvidia_gpu", lambda: nvidia)
        monkeypatch.setattr(hardware, "_cpu_info", lambda: {"flags": flags})
        return hardware.choose_hardware(TrainParams(**train))

    return choose


@pytest.mark.parametrize(
    ("machine", "on_gpu", "policy"),
    [
        ({"flags": "avx2"}, False, "float32"),
        ({"flags": "avx2 avx512_bf16"}, False, "mixed_bfloat16"),
        ({"flags": "amx_bf16", "precision": "float32"}, False, "float32"),
        ({"gpus": [("A100", 8)]}, True, "mixed_bfloat16"),
        ({"gpus": [("T4", 7)]}, True, "mixed_float16"),
        ({"gpus": [("P100", 6)]}, True, "float32"),
        ({"gpus": [("A100", 8)], "device": "cpu"}, False, "float32"),
    ],
)
def test_device_and_precision_suit_the_machine(choose, machine, on_gpu, policy):
    chosen = choose(**machine)
    assert (chosen.on_gpu, chosen.policy) == (on_gpu, policy)


def test_an_unusable_gpu_prints_the_install_command(choose, caplog):
    assert not choose(nvidia=True).on_gpu
    assert "tensorflow[and-cuda]" in caplog.text


@pytest.mark.parametrize(("nvidia", "message"), [(True, "and-cuda"), (False, "No NVIDIA GPU was found")])
def test_asking_for_a_gpu_never_falls_back(choose, nvidia, message):
    with pytest.raises(GradbookError, match=message):
        choose(nvidia=nvidia, device="gpu")
