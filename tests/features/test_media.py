from pathlib import Path

import numpy as np
import pandas as pd
import pillow_heif
import pytest
import soundfile
from PIL import Image
from scipy import signal

from gradbook.errors import GradbookError

PICTURE = np.random.default_rng(0).integers(256, size=(6, 8, 3), dtype=np.uint8)
SENTENCES = [
    "the film was good",
    "the film was bad",
    "a good good day",
    "映画 は 良かった",
    "映画 は 悪かった",
]


@pytest.fixture
def images(fit):
    Image.fromarray(PICTURE).save("a.png")
    Image.fromarray(PICTURE // 2).save("b.png")
    return fit(pd.DataFrame({"photo": ["a.png", "b.png"]}))


def test_small_images_keep_their_size_and_are_measured_per_channel(images):
    (feature,) = images.features
    pixels = np.stack([PICTURE, PICTURE // 2]).reshape(-1, 3)
    assert feature.shape == (6, 8, 3)
    np.testing.assert_allclose([feature.mean, feature.variance], [pixels.mean(axis=0), pixels.var(axis=0)])


def test_large_grey_images_shrink_in_proportion_to_one_channel(fit):
    Image.new("RGB", (800, 200), "grey").save("a.jpg")
    Image.new("L", (1200, 300)).save("b.jpg")
    assert fit(pd.DataFrame({"photo": ["a.jpg", "b.jpg"]})).features[0].shape == (32, 128, 1)


def test_paths_arrays_and_pillow_images_give_the_same_bytes(images):
    forms = [
        "a.png",
        [Path("a.png")],
        PICTURE,
        PICTURE[None] / 255,
        [PICTURE.astype(int)],
        Image.open("a.png"),
    ]
    for raw in [*forms, Path("a.png").read_bytes(), pd.DataFrame({"photo": ["a.png"]})]:
        np.testing.assert_array_equal(images.encode_raw(raw)["image"], PICTURE[None])


def test_files_come_in_the_order_given_and_folders_by_name(images):
    assert images.read_raw(["b.png", "."]).origins().tolist() == ["b.png", "a.png", "b.png"]


@pytest.mark.parametrize(
    ("orientation", "stored"),
    [
        (2, PICTURE[:, ::-1]),
        (3, PICTURE[::-1, ::-1]),
        (4, PICTURE[::-1]),
        (5, PICTURE.transpose(1, 0, 2)),
        (6, np.rot90(PICTURE)),
        (7, PICTURE[::-1, ::-1].transpose(1, 0, 2)),
        (8, np.rot90(PICTURE, -1)),
    ],
)
def test_images_are_turned_upright(images, orientation, stored):
    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(stored).save("turned.png", exif=exif)
    np.testing.assert_array_equal(images.encode_raw("turned.png")["image"][0], PICTURE)


def palette_image():
    image = Image.new("P", (3, 3), 1)
    image.putpalette([0, 0, 0, 10, 20, 30])
    return image


@pytest.mark.parametrize(
    ("name", "image", "colour"),
    [
        ("deep.png", Image.fromarray(np.full((3, 3), 100 * 257, np.uint16)), [100] * 3),
        ("bits.png", Image.new("1", (3, 3), 1), [255] * 3),
        ("palette.gif", palette_image(), [10, 20, 30]),
        ("clear.png", Image.new("RGBA", (3, 3), (0, 0, 0, 0)), [255] * 3),
        ("print.tiff", Image.new("CMYK", (3, 3), (255, 0, 0, 0)), [0, 255, 255]),
        ("phone.heic", Image.new("RGB", (64, 64), (200, 100, 50)), [200, 100, 50]),
    ],
)
def test_every_mode_shows_its_colour(images, name, image, colour):
    (pillow_heif.from_pillow(image) if name.endswith("heic") else image).save(name)
    np.testing.assert_allclose(images.encode_raw(name)["image"][0, 2, 2], colour, atol=3)


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
def test_an_unreadable_or_huge_image_is_named(images):
    Path("cut.png").write_bytes(Path("a.png").read_bytes()[:100])
    Path("huge.pgm").write_bytes(b"P5 20000 20000 255 ")
    for name, cause in (("cut.png", "cannot be read"), ("huge.pgm", "250,000,000 pixels")):
        with pytest.raises(GradbookError, match=f"{name} .*{cause}"):
            images.encode_raw(["a.png", name])


def test_text_is_padded_ids_with_frequent_words_whole_and_no_word_unknown(fit):
    preprocessing = fit(pd.DataFrame({"review": SENTENCES}), columns={"review": "text"})
    ids = preprocessing.encode_raw(["the film", "The\n FILM", "映画", "Ωμ", "Ωχ", "<PAD>", ""])["text"]
    assert np.count_nonzero(ids, axis=1)[[0, 2, 6]].tolist() == [2, 1, 0]
    assert ids[0].tolist() == ids[1].tolist()
    assert ids[3].tolist() != ids[4].tolist()
    assert ids[5, :5].all()
    (feature,) = preprocessing.features
    assert [feature.subwords[at] for at in ids[0, :2]] == ["Ġthe", "Ġfilm"]  # Ġ stands for a space
    assert ids.max() < feature.vocabulary[0]


def test_a_text_that_names_a_folder_is_still_a_text(fit, tmp_path):
    (tmp_path / "good").mkdir()
    preprocessing = fit(pd.DataFrame({"review": SENTENCES}), columns={"review": "text"})
    assert preprocessing.read_raw(["good", "."]).column("review").tolist() == ["good", "."]
    assert len(preprocessing.read_raw("train.csv")) == len(SENTENCES)


def test_cut_texts_are_counted(fit):
    preprocessing = fit(
        pd.DataFrame({"review": SENTENCES[:2] * 2}), columns={"review": "text"}, text_length=3
    )
    assert [note["count"] for note in preprocessing.losses(fit.examples)] == [4]


def tone(hertz, rate, seconds=0.3):
    return 0.5 * np.sin(2 * np.pi * hertz * np.arange(int(seconds * rate)) / rate)


@pytest.fixture
def clips(fit):
    soundfile.write("a.wav", tone(1000, 8000), 8000, "DOUBLE")
    soundfile.write("b.flac", tone(300, 8000, seconds=0.1), 8000)
    return fit(pd.DataFrame({"clip": ["a.wav", "b.flac"]}))


def test_log_mel_energies_match_scipy_and_the_htk_scale(clips):
    samples = np.random.default_rng(0).uniform(-0.5, 0.5, 2600)
    options = {"nperseg": 200, "noverlap": 120, "nfft": 256, "boundary": None, "padded": False}
    hertz, _, spectrum = signal.stft(samples, 8000, "hann", **options)
    mel = np.linspace(*(2595 * np.log10(1 + np.array([20, 4000]) / 700)), 42)
    edges = 700 * (10 ** (mel[:, None] / 2595) - 1)
    low, peak, high = edges[:-2], edges[1:-1], edges[2:]
    filters = np.maximum(0, np.minimum((hertz - low) / (peak - low), (high - hertz) / (high - peak)))
    expected = np.log(filters @ np.abs(100 * spectrum) ** 2 + 1e-6).T  # SciPy divides by the window's sum
    np.testing.assert_allclose(clips.encode_raw(samples)["audio"][0, :, :, 0], expected[:30], atol=0.005)


def test_other_rates_and_stereo_sound_alike_and_short_clips_end_in_silence(clips):
    soundfile.write("stereo.wav", np.stack([tone(1000, 44100)] * 2, axis=1), 44100)
    mono, stereo, short = clips.encode_raw(["a.wav", "stereo.wav", "b.flac"])["audio"][..., 0]
    assert stereo[10].argmax() == mono[10].argmax()
    np.testing.assert_allclose(stereo[10].max(), mono[10].max(), atol=0.02)
    assert (short[10:] == np.float16(np.log(1e-6))).all()


def test_a_stereo_array_is_not_taken_for_many_short_clips(clips):
    with pytest.raises(GradbookError, match="one channel"):
        clips.encode_raw(np.zeros((800, 2)))


def test_an_unreadable_clip_is_named(clips):
    Path("noise.wav").write_text("not audio")
    with pytest.raises(GradbookError, match=r"noise\.wav cannot be read as audio"):
        clips.encode_raw("noise.wav")
