"""`train.continue_from`: where each run ended, kept beside its model so that a later run can carry on."""

from collections.abc import Sequence
from pathlib import Path

from gradbook.data.prepared import Prepared
from gradbook.errors import GradbookError
from gradbook.params import Params
from gradbook.training.checkpoints import pack, unpack
from gradbook.training.trainer import Ending

FORMAT_VERSION = 1
FILE = "endings.npz"


def write_endings(folder: Path, endings: Sequence[Ending], params: Params, prepared: Prepared) -> None:
    state = {"format_version": FORMAT_VERSION, "origin": _origin(params, prepared), "endings": list(endings)}
    (folder / FILE).write_bytes(pack(state))


def earlier_endings(params: Params, prepared: Prepared) -> Sequence[Ending | None]:
    """One per run: where it carries on from, or None for a fresh start."""
    train = params.train
    if train.continue_from is None:
        return [None] * train.runs
    path = Path(train.continue_from, FILE)

    def refuse(reason: str) -> GradbookError:
        return GradbookError(f'params.yaml: train.continue_from is "{train.continue_from}", {reason}')

    if not path.is_file():
        raise refuse(f"which has no {FILE}. Name a copy of an earlier models folder.")
    state = unpack(path.read_bytes())
    if state["format_version"] > FORMAT_VERSION:
        raise refuse("which a newer gradbook wrote. Upgrade gradbook.")
    for name, value in _origin(params, prepared).items():
        if state["origin"][name] != value:
            raise refuse(f"but {name} has changed since. Change it back, or train afresh.")
    endings = state["endings"][: train.runs]
    if len(endings) < train.runs:
        raise refuse(f"which holds {len(endings)} runs. Lower train.runs to that.")
    if (done := max(len(ending["history"]) for ending in endings)) >= train.epochs:
        raise refuse(
            f"which trained for {done} epochs. train.epochs is the new total, so raise it above {done}."
        )
    return endings


def _origin(params: Params, prepared: Prepared) -> dict[str, str]:
    # With other data, the earlier run may have trained on what is now dev.
    return {"the prepared data": prepared.summary["fingerprint"], "train.optimizer": params.train.optimizer}
