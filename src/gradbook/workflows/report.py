"""The `report` stage: findings, the page, and lists of examples to look at."""

import json

import pandas as pd

from gradbook.analysis.stored import Stored
from gradbook.data.prepared import Prepared
from gradbook.errors import GradbookError
from gradbook.report.cases import Casebook, error_sample, tally_causes, write_cases
from gradbook.report.diagnosis import Diagnosis
from gradbook.report.page import render_page
from gradbook.report.summary import terminal_lines
from gradbook.tasks import load_task
from gradbook.workflows.project import Layout, Project, write_json
from gradbook.workflows.revisions import WORKSPACE, Revision

DOUBTFUL_LISTED = 1000


def report(project: Project, out: Layout) -> None:
    diagnosis = load_diagnosis(project)
    diagnostics, prepared, evaluation = diagnosis.diagnostics, diagnosis.prepared, diagnosis.evaluation
    write_json(out.reports / "findings.json", [finding.to_json() for finding in diagnosis.findings])

    book = Casebook(diagnosis)
    errors = diagnostics.errors(diagnosis.dev, evaluation.arrays["dev"])
    doubtful = diagnostics.doubtful_labels(prepared, diagnosis.study, evaluation, diagnosis.ladder)
    write_cases(out.reports / "errors.csv", error_sample(errors or ()), book)
    write_cases(out.reports / "doubtful_labels.csv", doubtful[:DOUBTFUL_LISTED], book)

    tags = project.params.evaluate.error_tags
    tally = tally_causes(project.root / tags, errors or (), book) if tags else None
    scores = json.loads((project.metrics / "scores.json").read_bytes())
    page = render_page(diagnosis, scores, book, errors, doubtful, tally)
    (out.reports / "index.html").write_text(page, encoding="utf-8")
    print(*terminal_lines(diagnosis), sep="\n")


def load_diagnosis(project: Project) -> Diagnosis:
    params, prepared = project.params, Prepared(project.prepared)
    task, data = load_task(params.task, prepared.summary["preprocessing"]), prepared.summary["fingerprint"]
    evaluation = Stored.read(project.reports / "evaluation", data, "evaluate")
    study = Stored.read(project.reports / "baselines", data, "baseline")
    record = Revision.named(project.root, WORKSPACE).record()
    if record.scores[0].name != task.metric(params)[0]:
        raise GradbookError("evaluate.metric has changed since the model was scored. Run `dvc repro`.")
    history = pd.read_csv(project.metrics / "history.csv")
    columns = {name: values.to_numpy(float) for name, values in history.items()}
    return Diagnosis(params, task, prepared, study, evaluation, record, columns)
