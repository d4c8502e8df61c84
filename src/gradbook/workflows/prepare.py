"""The `prepare` stage: read, split, fit on train, and write arrays."""

import hashlib
import logging

from gradbook.data.prepared import FORMAT_VERSION
from gradbook.data.writing import write_split
from gradbook.tasks import task_type
from gradbook.tasks.keys import refuse_unheeded
from gradbook.training.startup import import_keras
from gradbook.workflows.project import Layout, Project, write_json

logger = logging.getLogger(__name__)


def prepare(project: Project, out: Layout) -> None:
    params = project.params
    if params.data.source == "tfds":
        import_keras()  # TFDS needs TensorFlow, which starts quietly this way
    task = task_type(params.task)
    refuse_unheeded(params, task.keys, ("data", "split"))
    examples = task.read(params)
    splits = task.split(examples, params)
    preprocessing = task.fit(splits.train, params).preprocessing

    notes = [*splits.notes, *preprocessing.losses(examples)]
    for note in notes:
        logger.warning(note["text"])
    digests, summaries = [], {}
    for name, split in splits.parts.items():
        if count := len(split.examples):
            digests.append(write_split(out.prepared / name, split, preprocessing.encode))
            logger.info(f"{name}: {count:,} examples ({split.origin})")
        fingerprint = hashlib.sha256(split.identity.tobytes()).hexdigest()
        summaries[name] = {"examples": count, "origin": split.origin, "fingerprint": fingerprint}

    summary = {
        "format_version": FORMAT_VERSION,
        "fingerprint": hashlib.sha256("".join(digests).encode()).hexdigest(),
        "splits": summaries,
        "notes": notes,
        "natural_repeats": splits.natural_repeats,
        "preprocessing": preprocessing.to_json(),
    }
    write_json(out.prepared / "prepared.json", summary)
