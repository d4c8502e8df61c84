import runpy
from pathlib import Path

import pytest


@pytest.mark.slow
def test_heat_maps_find_a_pasted_digit_only_with_trained_weights():
    benchmark = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "explanations.py"))
    figures = benchmark["measure"](canvases=200)
    assert figures["cam_against_grad_cam"] < 1e-5
    for method in benchmark["METHODS"]:
        # Occlusion and saliency swing more with the training run, which another processor rounds differently.
        assert figures[f"{method}_trained"] >= (0.9 if "cam" in method else 0.75), figures
        assert figures[f"{method}_random"] <= 0.6, figures
