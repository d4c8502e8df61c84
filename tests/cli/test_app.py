import subprocess
import sys


def test_help_lists_the_stages_without_importing_anything_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "gradbook", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert all(stage in result.stdout for stage in ("prepare", "baseline", "train", "evaluate", "report"))
    imported = {line.split("|")[-1].strip() for line in result.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"numpy", "pandas", "keras", "pydantic"}


def test_a_mistake_is_one_line_on_stderr(new_digits):
    folder = new_digits()
    (folder.path / "params.yaml").write_text("train: {epocs: 3}")
    result = folder.run("gradbook", "train", fails=True)
    assert (result.stdout, result.stderr) == (
        "",
        'Error: params.yaml: unknown key "train.epocs". Did you mean "epochs"?\n',
    )


def test_a_folder_without_params_says_how_to_make_a_project(tmp_path):
    result = subprocess.run(["gradbook", "train"], cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 1
    assert "gradbook init" in result.stderr
    assert not list(tmp_path.iterdir())
