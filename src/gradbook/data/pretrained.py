"""Where `model.pretrained` points: the Hugging Face hub, a folder, word vectors or an earlier gradbook model.

Only `weights_folder` may use the network. Training calls it, and so does `prepare` for a tokenizer.
"""

import difflib
import json
import logging
import os
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any, Literal

from gradbook.errors import GradbookError
from gradbook.params import Params
from gradbook.params.data import DataParams
from gradbook.params.encoders import TEXT_ENCODERS
from gradbook.params.model import ModelParams

TIMM_FILES = ("config.json", "model.safetensors")
ENCODER_FILES = ("config.json", "tokenizer.json", "model.safetensors")
VECTORS_FILE = "vectors.txt"  # in the models folder of a word_embedding project
TIMM_SIDE = 224  # what its ResNets were trained on
REVISIONS = {
    "timm/resnet18.a1_in1k": "491b427b45c94c7fb0e78b5474cc919aff584bbf",
    "timm/resnet50.a1_in1k": "767268603ca0cb0bfe326fa87277f19c419566ef",
}

logger = logging.getLogger(__name__)


def refusal(model: ModelParams, reason: str) -> GradbookError:
    return GradbookError(f'params.yaml: model.pretrained is "{model.pretrained}", {reason}')


def hub_revision(model: ModelParams) -> str | None:
    """The commit to download, so that the same params always mean the same weights. None for a folder."""
    if not model.pretrained or model.pretrained_folder:
        return None
    name, _, revision = model.pretrained.partition("@")
    recorded = REVISIONS | TEXT_ENCODERS
    if not (revision or name in recorded):
        raise refusal(
            model,
            f"whose weights could change. Write {name}@COMMIT, with a full commit hash from "
            f"https://huggingface.co/{name}/commits/main, or use {' or '.join(REVISIONS)}.",
        )
    return revision or recorded[name]


def pretrained_kind(model: ModelParams, inputs: Collection[str]) -> Literal["image", "encoder", "vectors"]:
    """What `model.pretrained` is, for data with these kinds of input."""
    name = str(model.pretrained).partition("@")[0]
    only_text = "text" in inputs and "image" not in inputs
    if not model.pretrained_folder:
        return "encoder" if name in TEXT_ENCODERS or (only_text and not name.startswith("timm/")) else "image"
    folder = Path(model.pretrained_folder)
    if vectors_file(model).is_file() and "text" in inputs:
        return "vectors"
    if all((folder / file).is_file() for file in ENCODER_FILES):
        return "encoder"
    if only_text:
        by_short_name = {known.partition("/")[2]: known for known in TEXT_ENCODERS}
        nearest = difflib.get_close_matches(folder.name, by_short_name, n=1) or list(by_short_name)
        raise refusal(
            model,
            f"which is neither a name such as {by_short_name[nearest[0]]}, nor a file of word vectors, nor a "
            f"folder with {' and '.join(ENCODER_FILES)}. For another encoder on the Hugging Face hub, "
            "write OWNER/NAME@COMMIT, with a full commit hash from its page.",
        )
    return "image"


def vectors_file(model: ModelParams) -> Path:
    path = Path(str(model.pretrained))
    return path / VECTORS_FILE if path.is_dir() else path


def earlier_image(model: ModelParams) -> dict[str, Any] | None:
    """The image codec of the gradbook model that `model.pretrained` names. None for timm's weights."""
    if hub_revision(model) or not model.pretrained_folder:
        return None
    folder = Path(model.pretrained_folder)
    if all((folder / name).is_file() for name in TIMM_FILES):
        return None
    if not all((folder / name).is_file() for name in ("bundle.json", "model.keras")):
        raise refusal(
            model,
            f"which is neither a name such as {next(iter(REVISIONS))}, nor a folder with timm's "
            f"{' and '.join(TIMM_FILES)}, nor a project's models folder.",
        )
    try:
        codecs = json.loads((folder / "bundle.json").read_bytes())["preprocessing"]["codecs"]
    except (ValueError, KeyError, TypeError) as error:
        raise refusal(model, "whose bundle.json is damaged.") from error
    if list(codecs) != ["image"]:
        raise refusal(model, f"which reads {', '.join(codecs)}. Only a model of one image can be reused.")
    return codecs["image"]


def as_pretrained(params: Params) -> DataParams:
    """The `data` section, with the shape of image that the pretrained network expects."""
    data, model = params.data, params.model
    if not model.pretrained:
        return data
    side = data.image_size or TIMM_SIDE
    size = [side, side] if isinstance(side, int) else side
    if earlier := earlier_image(model):
        needed, channels = [earlier["height"], earlier["width"]], earlier["channels"]
        if (data.image_size and size != needed) or data.image_channels not in (None, channels):
            raise refusal(
                model,
                f"which needs data.image_size {needed} and data.image_channels {channels}. Remove both.",
            )
        return data.model_copy(update={"image_size": needed, "image_channels": channels})
    if max(size) < TIMM_SIDE / 2:
        logger.warning(
            f"model.pretrained learnt from images of {TIMM_SIDE} pixels, and does worse at {max(size)}. "
            "Raise data.image_size, or remove it."
        )
    return data.model_copy(update={"image_size": size})


def weights_folder(model: ModelParams, files: Sequence[str] = TIMM_FILES) -> Path:
    """The folder itself, or the hub's `files` in its cache. Once they are there, nothing is requested."""
    if model.pretrained_folder:
        return Path(model.pretrained_folder)
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    import huggingface_hub as hub
    from huggingface_hub import constants

    constants.HF_HUB_DISABLE_TELEMETRY = True  # in case it was imported earlier
    name, revision = str(model.pretrained).partition("@")[0], hub_revision(model)
    if not isinstance(hub.try_to_load_from_cache(name, files[-1], revision=revision), str):
        logger.info("Downloading %s of %s from the Hugging Face hub, once.", files[-1], name)
    try:
        paths = [hub.hf_hub_download(name, file, revision=revision) for file in files]
    except Exception as error:  # the client passes on the errors of whichever HTTP library it uses
        needed = TIMM_FILES if files == TIMM_FILES else ENCODER_FILES
        raise refusal(
            model,
            f"which could not be downloaded ({type(error).__name__}). Check the name and the network, and "
            f"retry. Or fetch {' and '.join(needed)} from https://huggingface.co/{name}/tree/{revision} "
            "elsewhere, put them in a folder, and name that folder instead. Or, to train from scratch, run "
            "`gradbook init` again with `--set model.pretrained=null`.",
        ) from error
    return Path(paths[0]).parent
