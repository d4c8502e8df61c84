"""Audio files at any rate, decoded into one channel."""

import io
from pathlib import Path

import numpy as np
import soundfile

from gradbook.data.limits import MAX_AUDIO_SECONDS
from gradbook.errors import GradbookError


def measure_audio(source: Path | bytes) -> tuple[int, float]:
    """Its sample rate and its length in seconds, from the header alone."""
    with _open(source) as file:
        return file.samplerate, file.frames / file.samplerate


def decode_audio(source: Path | bytes, seconds: float) -> tuple[np.ndarray, int]:
    """The first `seconds`, as samples from -1 to 1, and their rate."""
    with _open(source) as file:
        try:
            samples = file.read(int(np.ceil(seconds * file.samplerate)), dtype="float64", always_2d=True)
        except soundfile.LibsndfileError as error:
            raise _unreadable(source, error) from error
        return np.nan_to_num(samples.mean(axis=1)), file.samplerate


def _open(source: Path | bytes) -> soundfile.SoundFile:
    try:
        file = soundfile.SoundFile(source if isinstance(source, Path) else io.BytesIO(source))
    except soundfile.LibsndfileError as error:
        raise _unreadable(source, error) from error
    if file.frames > MAX_AUDIO_SECONDS * file.samplerate:
        file.close()
        raise GradbookError(
            f"{_name(source)} is longer than the limit of {MAX_AUDIO_SECONDS:,} s. Cut it into clips."
        )
    return file


def _unreadable(source: Path | bytes, error: soundfile.LibsndfileError) -> GradbookError:
    cause = error.error_string.rstrip(".")
    return GradbookError(
        f"{_name(source)} cannot be read as audio ({cause}). Save it as WAV, FLAC, Ogg or MP3."
    )


def _name(source: Path | bytes) -> str:
    return str(source) if isinstance(source, Path) else "A clip"
