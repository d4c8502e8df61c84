import numpy as np

from gradbook.networks.audio_augmentation import RandomNoise, RandomSpeed, RandomVolume


def test_speed_plays_each_clip_at_its_own_rate():
    ramp = np.broadcast_to(np.arange(20, dtype="float16")[:, None, None], (50, 20, 3, 1))
    played = np.asarray(RandomSpeed(0.25)(ramp, training=True))[:, :, 0, 0]
    rates = played[:, 1]  # frame t of a ramp holds the time that it was taken from
    assert 0.75 <= rates.min() < 0.9 < 1.1 < rates.max() <= 1.25
    np.testing.assert_allclose(played, np.minimum(rates[:, None] * np.arange(20), 19), atol=1e-4)


def test_noise_adds_energy_up_to_its_share_of_the_clips():
    clips = np.full((200, 20, 20, 1), np.log(4), "float32")
    added = np.exp(RandomNoise(0.5)(clips, training=True)).mean(axis=(1, 2, 3)) - 4
    assert added.min() > -1e-5
    assert 0.6 < added.max() < 1.15  # an amplitude of 0.5 is a quarter of the energy


def test_volume_scales_the_sound_but_not_the_padding():
    clips = np.tile(np.log([1.0, 1e-6], dtype="float32")[:, None, None], (200, 1, 1, 1))
    sound, padding = np.exp(RandomVolume(10)(clips, training=True))[:, :, 0, 0].T
    assert 0.1 <= sound.min() < 0.12 < 8 < sound.max() <= 10
    np.testing.assert_allclose(padding, 1e-6, rtol=1e-3)


def test_none_acts_outside_training():
    clips = np.random.default_rng(0).normal(size=(2, 5, 3, 1)).astype("float32")
    np.testing.assert_array_equal(RandomNoise(0.5)(RandomSpeed(0.5)(RandomVolume(6)(clips))), clips)
