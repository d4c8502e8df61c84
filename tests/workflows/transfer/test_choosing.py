"""What `init` picks, what is refused, and how weights are found."""

import json
import shutil

import huggingface_hub.constants
import pytest

from gradbook.data.pretrained import REVISIONS, weights_folder
from gradbook.errors import GradbookError
from gradbook.params.model import ModelParams
from gradbook.tasks import load_task
from gradbook.workflows import init as workflow
from gradbook.workflows.dvc_project import dependencies
from gradbook.workflows.project import Project
from gradbook.workflows.stages import STAGES

RESNET18, RESNET50 = REVISIONS


@pytest.fixture
def init(photos, tmp_path, monkeypatch):
    monkeypatch.setattr(workflow, "create_project", lambda folder, params: None)
    monkeypatch.chdir(tmp_path)
    data = {"data.source": "files", "data.path": str(photos)}
    return lambda given: workflow.init(tmp_path / "project", data | given).params


@pytest.fixture
def offline(tmp_path, monkeypatch):
    """An empty cache, and a client that makes no request."""
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_DISABLE_TELEMETRY", False)
    return tmp_path / "cache"


def test_a_few_photos_get_a_frozen_resnet_at_its_own_size_with_no_download(init, offline):
    params = init({})
    assert (params.model.pretrained, params.model.fine_tune, params.data.image_size) == (RESNET50, 0, 224)
    assert params.augment == type(params.augment)()
    assert not offline.exists()


@pytest.mark.parametrize(
    "given",
    [
        {"model.pretrained": None},
        {"model.architecture": "vgg"},
        {"data.image_size": 32},
        {"data.image_channels": 1},
    ],
)
def test_otherwise_they_are_learnt_from_scratch(init, given):
    params = init(given)
    assert params.model.pretrained is None
    assert params.data.image_size in (32, [56, 72])


def test_a_folder_is_seen_from_the_project_and_watched_by_dvc_but_a_name_is_not(init, tiny_resnet, tmp_path):
    shutil.copytree(tiny_resnet, tmp_path / "weights")
    local, named = init({"model.pretrained": "weights"}), init({})
    assert local.model.pretrained == "../weights"
    for stage in (STAGES["prepare"], STAGES["train"]):
        assert "${model.pretrained}" in dependencies(stage, Project(tmp_path, local))
        assert "${model.pretrained}" not in dependencies(stage, Project(tmp_path, named))


def test_without_a_network_the_error_says_how_to_go_on(offline):
    with pytest.raises(GradbookError, match=r"model\.safetensors from .*491b427.* folder.*pretrained=null"):
        weights_folder(ModelParams(pretrained=RESNET18))
    assert huggingface_hub.constants.HF_HUB_DISABLE_TELEMETRY


@pytest.mark.parametrize("name", [RESNET18, f"someone/resnet@{'a' * 40}"])
def test_the_recorded_revision_is_read_from_the_cache(offline, tiny_resnet, name):
    repository, _, revision = name.partition("@")
    snapshots = offline / f"models--{repository.replace('/', '--')}" / "snapshots"
    snapshot = shutil.copytree(tiny_resnet, snapshots / (revision or REVISIONS[name]))
    assert weights_folder(ModelParams(pretrained=name)) == snapshot


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"model.pretrained": "timm/resnet34.a1_in1k"}, "@COMMIT"),
        ({"model.pretrained": "resnet18"}, "neither a name such as timm/resnet18"),
        ({"model.pretrained": "models"}, "needs a copy"),
        ({"model.architecture": "vgg"}, "Set that to auto"),
        ({"model.architecture": "mine:network"}, "model.pretrained would be ignored"),
        ({"model.average_flips": True}, "Set augment.flip"),
        ({"model.channels": [8]}, "model.channels would be ignored"),
        ({"model.freeze_statistics": False}, "frozen.*model.fine_tune"),
        ({"model.pretrained": None, "model.fine_tune": 1}, "model.fine_tune would be ignored"),
        ({"model": {"architecture": "vgg", "skip_connections": False}}, "skip_connections would be ignored"),
        ({"model": {"architecture": "vgg", "depth": [1, 2]}}, "one entry for each in channels"),
        ({"model": {"normalization": "layer", "freeze_statistics": True}}, "no batch norm"),
    ],
)
def test_mistakes_are_named(project, changes, message):
    def prepare_and_validate():
        params, prepared = project(changes)
        load_task(params.task, prepared.summary["preprocessing"]).validate(params)

    with pytest.raises(GradbookError, match=message):
        prepare_and_validate()


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("config.json", json.dumps({"architecture": "resnetblur50"}), "holds a resnetblur50"),
        ("config.json", "{", "holds no ResNet"),
        ("model.safetensors", "cut short", "holds no ResNet"),
    ],
)
def test_other_networks_and_damaged_files_are_refused(tiny_resnet, tmp_path, file, content, message):
    from gradbook.networks.timm_resnet import read_resnet

    folder = shutil.copytree(tiny_resnet, tmp_path / "weights")
    (folder / file).write_text(content)
    with pytest.raises(GradbookError, match=message):
        read_resnet(folder)
