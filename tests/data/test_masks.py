import numpy as np
import pytest
from PIL import Image, ImageFilter

from gradbook.data.mask_survey import survey_masks
from gradbook.data.masks import IGNORED
from gradbook.errors import GradbookError
from gradbook.params.data import DataParams

CLASSES = np.kron([[0, 1], [2, 0]], np.ones((8, 12))).astype("uint8")
COLOURS = np.array([(0, 0, 0), (0, 128, 0), (128, 0, 0)], "uint8")


def with_palette(indices, colours):
    image = Image.fromarray(indices.astype("uint8"))
    image.putpalette(np.asarray(colours, "uint8").ravel().tolist())
    return image


@pytest.fixture
def survey(tmp_path):
    def survey(*masks, suffix="png", **keys):
        paths = [tmp_path / f"{number}.{suffix}" for number in range(len(masks))]
        for mask, path in zip(masks, paths, strict=True):
            (mask if isinstance(mask, Image.Image) else Image.fromarray(mask)).save(path)
        coding, _, notes = survey_masks(paths, DataParams(**keys))
        return coding, [coding.read(path) for path in paths], [note["kind"] for note in notes]

    return survey


@pytest.mark.parametrize(
    ("mask", "names"),
    [
        (Image.fromarray(CLASSES), ["0", "1", "2"]),
        (Image.fromarray(CLASSES).convert("RGB"), ["0", "1", "2"]),
        (Image.fromarray(np.array([0, 128, 255], "uint8")[CLASSES]), ["0", "128", "255"]),
        (Image.fromarray(CLASSES.astype("uint16") * 1000), ["0", "1000", "2000"]),
        (with_palette(CLASSES, COLOURS[::-1]), ["0", "1", "2"]),
        (Image.fromarray(COLOURS[CLASSES]), ["#000000", "#008000", "#800000"]),
    ],
)
def test_each_way_of_saving_gives_the_same_classes_and_is_written_back_alike(survey, mask, names):
    coding, (classes,), _ = survey(mask)
    assert coding.names == names
    np.testing.assert_array_equal(classes, CLASSES)
    np.testing.assert_array_equal(coding.image(coding.write(classes)).convert("RGB"), mask.convert("RGB"))


def test_black_and_white_are_two_classes_however_each_file_stores_them(survey):
    white = CLASSES == 1
    painted = np.zeros((*white.shape, 4), "uint8")
    painted[white, 3] = 255
    renumbered = with_palette(~white, [(255, 255, 255), (0, 0, 0)])
    coding, masks, _ = survey(white, white.astype("uint8") * 255, painted, renumbered)
    assert (coding.names, coding.ignored) == (["0", "255"], [])
    np.testing.assert_array_equal(masks, [white] * 4)


def test_white_may_be_1_in_some_files_and_255_in_others(survey):
    white = (CLASSES == 1).astype("uint8")
    np.testing.assert_array_equal(survey(white, 255 * white)[1], [white] * 2)


def test_palettes_that_disagree_are_read_by_colour(survey):
    _, masks, _ = survey(with_palette(CLASSES, COLOURS), with_palette(2 - CLASSES, COLOURS[::-1]))
    np.testing.assert_array_equal(masks, [CLASSES] * 2)


def test_jpeg_s_greys_are_no_classes(survey):
    disc = np.hypot(*np.mgrid[-30:30, -30:30]) < 17
    coding, (classes,), notes = survey(disc.astype("uint8") * 255, suffix="jpg")
    assert (coding.names, notes) == (["0", "255"], ["blurred_masks"])
    np.testing.assert_array_equal(classes, disc)


def test_smoothed_edges_between_colours_are_ignored(survey):
    sharp = np.digitize(np.hypot(*np.mgrid[-40:40, -40:40]), [15, 30])
    coding, (classes,), notes = survey(Image.fromarray(COLOURS[sharp]).filter(ImageFilter.SMOOTH_MORE))
    assert (len(coding.names), notes) == (3, ["blended_masks"])
    assert np.mean(classes == sharp) > 0.7
    assert np.all((classes == sharp) | (classes == IGNORED))


def test_255_beside_class_numbers_is_ignored_unless_the_user_says_otherwise(survey):
    mask = np.array([0, 1, 255], "uint8")[CLASSES]
    np.testing.assert_array_equal(survey(mask)[1], [mask])
    np.testing.assert_array_equal(survey(mask, ignore_label=[])[1], [CLASSES])


def test_values_are_named_merged_and_ignored_as_asked(survey):
    mask = np.array([[0, 1, 2, 11]], "uint8")
    coding, (classes,), _ = survey(mask, ignore_label=11, mask_classes={1: "cell", 2: "cell"})
    assert (coding.names, classes.tolist()) == (["0", "cell"], [[0, 1, 1, IGNORED]])
    assert survey(COLOURS[CLASSES], ignore_label="#000000")[0].names == ["#008000", "#800000"]


@pytest.mark.parametrize(
    ("mask", "keys", "message"),
    [
        (CLASSES, {"ignore_label": 7}, 'data.ignore_label has "7".*0, 1, 2'),
        (CLASSES, {"mask_classes": {"red": "car"}}, 'data.mask_classes has "red"'),
        (0 * CLASSES, {}, "fewer than two classes"),
        (np.random.default_rng(0).integers(256, size=(99, 99, 3), dtype="uint8"), {}, "0.png hold"),
    ],
)
def test_what_cannot_be_masks_is_refused(survey, mask, keys, message):
    with pytest.raises(GradbookError, match=message):
        survey(mask, **keys)
