"""`gradbook export`: write, read back, compare, and only then put in place."""

import json
import shutil
import tempfile
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

from gradbook.analysis.resampling import fixed_sample
from gradbook.data.prepared import Prepared, count_rows, take_rows
from gradbook.errors import GradbookError, require_extra, suggestion
from gradbook.shipping.bundle import Bundle
from gradbook.training.startup import import_keras, silenced_stderr
from gradbook.workflows.evaluate import model_fingerprint
from gradbook.workflows.fingerprint import files_below
from gradbook.workflows.project import Layout, Project, write_json
from gradbook.workflows.revisions import RECORD, WORKSPACE, Revision, require_current_model
from gradbook.workflows.subject import require_trained_on

FORMAT_VERSION = 1
NEEDS = {"savedmodel": (), "onnx": ("tf2onnx", "onnxruntime"), "litert": ("ai_edge_litert",)}
MANIFEST = "export.json"
CHECKED_ROWS = 2000


def export(project: Project, name: str, output: Path | None) -> Iterator[str]:
    """Lines to print."""
    if name not in NEEDS:
        raise GradbookError(f'There is no format "{name}". {suggestion(name, NEEDS)}')
    output = output or Path("exports", name)
    if output.exists() and not (
        output.is_dir() and ((output / MANIFEST).is_file() or not any(output.iterdir()))
    ):
        raise GradbookError(f"{output} exists, and is no earlier export. Choose another --output.")
    bundle, prepared = Bundle(project.models, project.params), Prepared(project.prepared)
    bundle.task.require("export")
    require_extra(name, *NEEDS[name])
    require_trained_on(bundle, prepared)
    require_current_model(project)
    # Every converter starts from its graphs, whichever backend trained; and a GPU would round otherwise.
    import_keras("tensorflow", "cpu")

    output.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=output.parent, prefix=".") as scratch:
        lines = list(_write_checked(bundle, prepared, project, name, Path(scratch, "new")))
        output.mkdir(exist_ok=True)
        for path in Path(scratch, "new").iterdir():  # whatever else the user keeps there stays
            shutil.rmtree(output / path.name, ignore_errors=True)
            path.replace(output / path.name)
    yield from lines
    yield f"Wrote {output}. MODEL_CARD.md there says how to call it."


def _write_checked(
    bundle: Bundle, prepared: Prepared, project: Layout, name: str, folder: Path
) -> Iterator[str]:
    from gradbook.shipping.export.card import model_card, summary_lines
    from gradbook.shipping.export.checking import TOLERANCE, check_export
    from gradbook.shipping.export.formats import FORMATS
    from gradbook.shipping.export.graph import Graph

    folder.mkdir()
    form, graph, dev = FORMATS[name], Graph(bundle), prepared.arrays("dev")
    rows, others = (
        fixed_sample(count_rows(dev), CHECKED_ROWS),
        " or ".join(other for other in NEEDS if other != name),
    )
    _ = bundle.model
    try:
        with silenced_stderr():
            form.write(graph, folder / form.file)
            runtime = form.load(folder / form.file)
            check = check_export(
                graph, runtime, form.static, take_rows(dev, rows), prepared.rows("dev").iloc[rows]
            )
    except (GradbookError, OSError):
        raise
    except Exception as error:  # each converter and runtime has its own kinds
        cause = " ".join(str(error).split())[:300]
        raise GradbookError(f"This network cannot be exported as {name} ({cause}). Try {others}.") from error
    if not check.difference <= TOLERANCE:
        raise GradbookError(
            f"As {name}, the outputs on dev differ from Keras's by {check.difference:.2g}, and {TOLERANCE} "
            f"is allowed, so nothing was written. Try {others}."
        )

    size_mb = sum(path.stat().st_size for path in files_below([folder / form.file])) / 1e6
    facts = {
        "size_mb": size_mb,
        "train_examples": bundle.params.train.examples or prepared.summary["splits"]["train"]["examples"],
        **_judged(project, bundle),
    }
    card = model_card(graph, name, form.file, form.static, check, facts)
    (folder / "MODEL_CARD.md").write_text(card, encoding="utf-8")
    header = {"format_version": FORMAT_VERSION, "model": bundle.version}
    write_json(folder / MANIFEST, header | {"format": name, "size_mb": size_mb, **asdict(check)})
    beside = {"classes": bundle.summary["classes"], "decisions": bundle.decisions}
    write_json(folder / "preprocessing.json", bundle.summary["preprocessing"] | beside)
    for input_name, codec in bundle.summary["preprocessing"].get("codecs", {}).items():
        if "tokenizer" in codec:
            (folder / f"{input_name}.tokenizer.json").write_text(codec["tokenizer"], encoding="utf-8")
    yield from summary_lines(check, size_mb)


def _judged(project: Layout, bundle: Bundle) -> dict[str, Any]:
    """The scores and findings, unless they are of another model."""
    paths = {"scores": project.metrics / "scores.json", "findings": project.reports / "findings.json"}
    is_current = (project.root / RECORD).is_file() and Revision.named(
        project.root, WORKSPACE
    ).record().model == model_fingerprint(bundle)
    return {
        name: json.loads(path.read_bytes()) if is_current and path.is_file() else ()
        for name, path in paths.items()
    }
