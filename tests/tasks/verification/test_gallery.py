import io
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import gradbook
from gradbook.errors import GradbookError


@pytest.fixture(scope="module")
def model(verifier):
    return gradbook.load(verifier.path / "models")


@pytest.fixture
def gallery(model, tmp_path):
    return model.gallery(tmp_path / "gallery.npz")


def test_enrolled_strangers_are_named_and_most_others_are_unknown(verifier, people, tmp_path):
    names = sorted(set(verifier.prepared.rows("test")["label"]))
    for name in names[:4]:
        shutil.copytree(people / name, tmp_path / "staff" / name, ignore=shutil.ignore_patterns("[345].png"))
    option = ("--gallery", tmp_path / "staff.npz")
    assert "holds 12 image(s) of 4 identities" in verifier.command("enroll", tmp_path / "staff", *option)
    visitors = [people / name / f"{n}.png" for name in names for n in (3, 4, 5)]
    answers = pd.read_csv(io.StringIO(verifier.command("identify", *visitors, *option)))
    assert answers["input"].tolist() == list(map(str, visitors))
    assert np.mean(answers["prediction"][:12] == np.repeat(names[:4], 3)) > 0.7
    assert np.mean(answers["prediction"][12:] == "unknown") > 0.3


def test_the_answer_is_the_nearest_enrolled_image_within_the_threshold(model, gallery, people):
    known, visitors = sorted(people.glob("p[123]/[01].png")), sorted(people.glob("p[1-6]/5.png"))
    gallery.enroll(known)
    distances = np.linalg.norm(
        model.predict(visitors).to_numpy()[:, None] - model.predict(known).to_numpy(), axis=2
    )
    threshold = float(np.median(distances.min(axis=1)))
    answers = gallery.identify(visitors, threshold)
    nearest = [known[row].parent.name for row in distances.argmin(axis=1)]
    np.testing.assert_allclose(answers["distance"], distances.min(axis=1), atol=1e-5)
    assert (
        answers["prediction"].tolist()
        == np.where(distances.min(axis=1) < threshold, nearest, "unknown").tolist()
    )


def test_enrolling_adds_to_what_is_there_and_repeats_nothing(gallery, people):
    assert gallery.enroll(people / "p1", "Zoe\u0308") == 6
    assert gallery.enroll([people / "p2" / "0.png", people / "p2" / "1.png"], by_file=True) == 2
    assert gallery.enroll([np.asarray(Image.open(people / "p3" / "0.png"))], ["a much longer name"]) == 1
    assert gallery.enroll(people / "p1", "Zoë") == 0
    assert gallery.remove("0") == 1
    assert gallery.counts() == {"1": 1, "Zoë": 6, "a much longer name": 1}


def test_only_new_images_go_through_the_network(model, gallery, people, monkeypatch):
    gallery.enroll(people.glob("p[12]/*"), "known")
    seen, answer = [], model.answer
    monkeypatch.setattr(model, "answer", lambda examples: seen.append(len(examples)) or answer(examples))
    assert [gallery.enroll(sorted(people.glob("p[0-2]/*")), "known") for _ in range(2)] == [6, 0]
    assert seen == [6]
    assert not gallery.identify(sorted(people.glob("p[0-2]/*")))["distance"].any()


def test_enrolments_at_the_same_time_all_arrive(gallery, people):
    gallery.enroll(people / "p0", "p0")
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda name: gallery.enroll(people / name, name), ["p1", "p2", "p3", "p4"]))
    assert gallery.counts() == {f"p{number}": 6 for number in range(5)}


def test_a_failed_write_leaves_the_gallery_as_it_was(gallery, people, monkeypatch):
    gallery.enroll(people / "p1", "one")
    before = sorted(gallery.path.parent.iterdir()), gallery.path.read_bytes()

    def fill_the_disk(file, **arrays):
        file.write(b"half")
        raise OSError("No space left on device")

    monkeypatch.setattr(np, "savez", fill_the_disk)
    with pytest.raises(OSError, match="No space"):
        gallery.enroll(people / "p2", "two")
    assert (sorted(gallery.path.parent.iterdir()), gallery.path.read_bytes()) == before


def test_a_gallery_made_by_another_model_is_refused(verifier, gallery, people):
    gallery.enroll(people / "p1", "one")
    other = gradbook.load(verifier.path / "models")
    other.model.weights[-1].assign(other.model.weights[-1] + 1e-3)
    for action in (
        lambda known: known.identify(people / "p1"),
        lambda known: known.enroll(people / "p2", "two"),
    ):
        with pytest.raises(GradbookError, match="made by another model"):
            action(other.gallery(gallery.path))
    assert gallery.counts() == {"one": 6}


@pytest.mark.parametrize(
    ("write", "message"),
    [
        (lambda path: path.write_text("my notes"), "is no gallery"),
        (lambda path: np.savez(path, x=np.ones(3)), "is no gallery"),
        (lambda path: np.savez(path, format_version=2), "has format 2"),
    ],
)
def test_another_file_is_never_overwritten(gallery, people, write, message):
    write(gallery.path)
    before = gallery.path.read_bytes()
    with pytest.raises(GradbookError, match=message):
        gallery.enroll(people / "p1", "one")
    assert gallery.path.read_bytes() == before


def test_mistakes_are_refused_with_the_fix(model, gallery, people):
    with pytest.raises(GradbookError, match="Make one with `gradbook enroll`"):
        gallery.identify(people / "p1")
    gallery.enroll(people / "p1", "one")
    mistakes = {
        "--name, or use --by-file": lambda: gallery.enroll(people / "p2"),
        'both "one" and "two"': lambda: gallery.enroll(people / "p1" / "0.png", "two"),
        "the answer for a stranger": lambda: gallery.enroll(people / "p2", "Unknown"),
        "2 names for 6 images": lambda: gallery.enroll(people / "p2", ["a", "b"]),
        "give each a name": lambda: gallery.enroll(np.zeros((8, 8), np.uint8)),
        'Did you mean "one"': lambda: gallery.remove("once"),
        "from 0 to 2": lambda: gallery.identify(people / "p1", float("nan")),
        "keep the gallery elsewhere": lambda: model.gallery(model.bundle.folder / "gallery.npz"),
    }
    for message, mistake in mistakes.items():
        with pytest.raises(GradbookError, match=message):
            mistake()
    assert gallery.counts() == {"one": 6}


def test_folders_of_shoots_are_no_part_of_a_name(model, gallery, people, tmp_path, monkeypatch):
    monkeypatch.setitem(model.bundle.task.preprocessing.settings, "shoot_level", -1)
    for at, folder in enumerate(("first/may", "first/june", "second/may")):
        shutil.copytree(people / f"p{at}", tmp_path / "staff" / folder)
    with pytest.raises(GradbookError, match="may be shoots"):
        gallery.enroll(tmp_path / "staff" / "first")
    gallery.enroll(tmp_path / "staff")
    assert gallery.counts() == {"first": 12, "second": 6}
