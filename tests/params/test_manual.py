from pathlib import Path

from gradbook.params.manual import params_manual


def test_the_params_page_is_current():
    page = (Path(__file__).parents[2] / "docs" / "params.md").read_text(encoding="utf-8")
    assert "| `train.epochs` | `8` |" in page
    assert page == params_manual(), "run: python -m gradbook.params.manual > docs/params.md"
