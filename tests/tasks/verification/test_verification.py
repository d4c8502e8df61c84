import io
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy.spatial.distance import pdist
from sklearn.metrics import balanced_accuracy_score, roc_auc_score

import gradbook
from gradbook.analysis.stored import Stored
from gradbook.errors import GradbookError
from gradbook.features.schema import Feature
from gradbook.params import Params
from gradbook.params.loading import with_changes
from gradbook.tasks import load_task
from gradbook.tasks.verification import defaults


def task_of(project):
    return load_task("verification", project.prepared.summary["preprocessing"])


def stored(project, folder):
    return Stored.read(project.path / "reports" / folder, project.prepared.summary["fingerprint"], "")


def test_it_tells_strangers_apart_better_than_their_pixels_do(verifier):
    names = {split: set(verifier.prepared.rows(split)["label"]) for split in ("train", "dev", "test")}
    assert sum(map(len, names.values())) == len(set.union(*names.values())) == 40
    assert verifier.json("metrics/scores.json")["dev"]["roc_auc"] > 0.9
    assert "the distance between pixels" in verifier.page
    assert "baseline_wins" not in [finding["kind"] for finding in verifier.json("reports/findings.json")]


def test_the_scores_are_those_of_the_embeddings_that_predict_prints(verifier, people):
    rows = verifier.prepared.rows("dev")
    printed = pd.read_csv(
        io.StringIO(verifier.command("predict", *(people / name for name in rows["origin"])))
    )
    embeddings = printed.filter(like="embedding_").to_numpy()
    np.testing.assert_allclose(np.linalg.norm(embeddings, axis=1), 1, atol=1e-5)
    same, distances = pdist(pd.factorize(rows["label"])[0][:, None]) == 0, pdist(embeddings)
    threshold = verifier.json("models/bundle.json")["decisions"][0]["thresholds"][0]
    scores = verifier.json("metrics/scores.json")["dev"]
    assert scores["roc_auc"] == pytest.approx(roc_auc_score(same, -distances), abs=1e-4)
    assert scores["accuracy"] == pytest.approx(
        balanced_accuracy_score(same, distances <= threshold), abs=1e-3
    )


def test_the_share_of_active_triplets_falls_and_is_shown(verifier):
    shares = pd.read_csv(verifier.path / "metrics" / "history.csv")["active_share"]
    assert 0 <= shares.iloc[-1] < shares.iloc[0] <= 1
    assert f"went from {shares.iloc[0]:.1%} to {shares.iloc[-1]:.1%}" in verifier.page


def test_other_people_are_no_drift_but_darker_photos_are(verifier, people):
    model = gradbook.load(verifier.path / "models")
    photos = np.array([Image.open(people / name) for name in verifier.prepared.rows("test")["origin"]])
    assert not model.drift(photos).drifted
    assert model.drift(photos // 2).drifted
    histograms = verifier.json("models/dev_summary.json")["histograms"]
    assert histograms["embedding, direction 1"]["clumping"] > 2


def test_the_model_holds_no_names(verifier):
    assert '"p1' not in (verifier.path / "models" / "bundle.json").read_text()


def test_collapse_is_called_out_and_a_healthy_run_is_not(verifier, tmp_path):
    assert "collapsed" not in (verifier.path / "reports" / "findings.json").read_text()
    project = verifier.copy(tmp_path / "collapsed").set({"train.mining": "hard"})
    path = project.path / "reports" / "evaluation" / "train" / "embedding.npy"
    np.save(path, 0.01 * np.load(path) + np.eye(8)[0])
    evidence = (project.prepared, stored(project, "baselines"), stored(project, "evaluation"), None)
    (finding,) = task_of(project).diagnostics(project.params).findings(*evidence)
    assert "collapsed" in finding.evidence
    assert finding.next == {"train.mining": "semi_hard"}


def test_random_triplets_that_teach_nothing_are_called_out(verifier):
    diagnostics = task_of(verifier).diagnostics(with_changes(verifier.params, {"train.mining": "random"}))
    for share, expected in ((0.01, [{"train.mining": "semi_hard"}]), (0.4, [])):
        history = {"loss": np.array([0.2, 0.1]), "active_share": np.array([0.9, share])}
        findings = diagnostics.training_findings(history, stored(verifier, "evaluation"), False)
        assert [finding.next for finding in findings] == expected


def test_frames_of_one_shoot_are_a_leak_until_split_group_names_them(start, people, tmp_path):
    for path in people.glob("p1?/[01].png"):
        (tmp_path / path.parent.name).mkdir(exist_ok=True)
        for frame in range(3):
            pixels = np.array(Image.open(path))
            pixels[0, frame] ^= 1
            Image.fromarray(pixels).save(tmp_path / path.parent.name / f"{path.stem}_{frame}.png")
    project = start(tmp_path, {"task": "verification", "model.pretrained": None})
    assert stored(project.run("prepare baseline"), "baselines").summary["alike_share"] == pytest.approx(
        6 / 15
    )
    project.set({"split.group": r"^(\d)_"}).run("prepare baseline")
    assert stored(project, "baselines").summary["alike_share"] == 0


def test_every_remedy_is_a_valid_change(verifier, try_remedies):
    task = task_of(verifier)
    frozen = {"model": {"pretrained": "timm/resnet18.a1_in1k"}}
    for params in (verifier.params, with_changes(verifier.params, frozen)):
        try_remedies(task, params)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"train.loss": "triplets"}, 'Did you mean "triplet"'),
        ({"train.loss": "contrastive", "train.mining": "hard"}, "train.mining would be ignored"),
        ({"train.loss": {"name": "triplet", "margin": 1}}, "or train.margin"),
        ({"train.batch_size": 6}, "Raise train.batch_size to 8"),
        ({"train.label_smoothing": 0.1}, "verification has no use for it"),
        ({"augment.flip": True, "augment.turned_identities": True}, "Keep one"),
    ],
)
def test_keys_that_would_do_nothing_or_harm_are_refused(verifier, changes, message):
    with pytest.raises(GradbookError, match=message):
        task_of(verifier).validate(with_changes(verifier.params, changes))


def test_only_many_drawings_or_small_images_train_from_scratch():
    def image(side, mean, variance):
        return Feature("image", "image", (side, side, 1), "uint8", mean=(mean,), variance=(variance,))

    drawing, grey_photo, thumbnail = image(64, 235, 3800), image(64, 110, 2500), image(28, 110, 2500)
    cases = [(drawing, 2000), (thumbnail, 2000), (drawing, 30), (grey_photo, 2000)]
    assert [bool(defaults.suggest_pretrained(Params(), *case)) for case in cases] == [
        False,
        False,
        True,
        True,
    ]
    assert defaults.suggest(Params(), drawing, 2000, 100)["augment.turned_identities"]
    assert "augment.turned_identities" not in defaults.suggest(Params(), thumbnail, 2000, 100)


def test_check_overfits_a_batch_that_holds_triplets(verifier):
    printed = verifier.command("check")
    assert "overfits one batch" in printed
    assert "from 0 " not in printed


@pytest.mark.slow
@pytest.mark.parametrize(
    "loss", ["contrastive", "pair_classifier", "gradbook.nn.losses.metric_learning:TripletLoss"]
)
def test_the_other_losses_learn_too(start_small, loss):
    project = start_small({"train.loss": loss}).run("prepare train")
    assert pd.read_csv(project.path / "metrics" / "history.csv")["val_roc_auc"].iloc[-1] > 0.85


@pytest.mark.slow
def test_a_second_seed_is_the_same_as_that_seed_alone(start_small):
    settings = {"train.loss": "pair_classifier", "train.epochs": 2, "augment.turned_identities": True}
    both = start_small(settings | {"train.runs": 2}).run("prepare train")
    alone = start_small(settings | {"seed": 1}).run("prepare train")
    with np.load(both.path / "models" / "run_1.npz") as second:
        for saved, weight in zip(
            second.values(), gradbook.load(alone.path / "models").model.get_weights(), strict=True
        ):
            np.testing.assert_array_equal(saved, weight)


@pytest.mark.slow
@pytest.mark.parametrize(
    "tuning", [{}, {"model.fine_tune": 1, "model.embedding": 4, "train.loss": "pair_classifier"}]
)
def test_thirty_photos_go_through_a_pretrained_network(start, people, tiny_resnet, tmp_path, tuning):
    for person in range(5):
        shutil.copytree(people / f"p{person}", tmp_path / f"p{person}")
    settings = {"task": "verification", "model.pretrained": str(tiny_resnet), "data.image_size": 32}
    project = start(tmp_path, settings | {"train.epochs": 2} | tuning).run()
    assert [len(project.prepared.rows(split)) for split in project.prepared.splits] == [18, 12]
    assert {"roc_auc", "one_shot_accuracy"} <= project.json("metrics/scores.json")["dev"].keys()
    layers = {layer.name: layer for layer in gradbook.load(project.path / "models").model.layers}
    kernel = layers["projection"].kernel.numpy()
    # It kept their distances.
    np.testing.assert_allclose(kernel.T @ kernel, np.eye(kernel.shape[1]), atol=0.3)


@pytest.mark.slow
def test_replicas_mine_the_whole_batch_as_one_device_does(start_small):
    settings = {"train.epochs": 1, "train.optimizer": "sgd", "augment.turned_identities": True}
    single = start_small(settings).run("prepare train")
    mirrored = start_small(settings | {"train.strategy": "mirrored"}).run("prepare")
    run = subprocess.run(
        [sys.executable, "-m", "gradbook", "train"], cwd=mirrored.path, capture_output=True, text=True
    )
    assert "as 2 replicas" in run.stderr
    one, two = (gradbook.load(each.path / "models").model.get_weights() for each in (single, mirrored))
    for first, second in zip(one, two, strict=True):
        np.testing.assert_allclose(first, second, atol=1e-4)
