"""Audio, as log-mel energies."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from gradbook.data.parallel import parallel_map
from gradbook.errors import GradbookError
from gradbook.features.schema import Feature

if TYPE_CHECKING:
    from gradbook.data.examples import Examples, Note
    from gradbook.params.data import DataParams

WINDOW_SECONDS = 0.025
HOP_SECONDS = 0.010
MELS = 40
SILENCE = 1e-6  # added to every energy, so padding is log(SILENCE)
HIGHEST_DEFAULT_RATE = 16_000
LONGEST_DEFAULT_SECONDS = 10.0
STATISTICS_SAMPLE = 500


@dataclass(frozen=True)
class AudioCodec:
    """y = log(mel(|STFT(x)|²) + 1e-6), with Hann windows of 25 ms every 10 ms, on the HTK mel scale.

    A clip is cut, or padded with silence, at its end. An array is taken to be at `sample_rate`.
    """

    column: str
    sample_rate: int
    seconds: float
    mean: float = 0.0
    variance: float = 1.0

    @classmethod
    def fit(cls, train: Examples, column: str, data: DataParams) -> AudioCodec:
        from gradbook.data.audio import measure_audio

        paths = [path for path in train.items(column) if path is not None]
        if not paths:
            raise GradbookError(f'"{column}" names no clip in train. Set it to `ignore` in data.columns.')
        rates, lengths = np.array(parallel_map(measure_audio, paths[:5000])).T
        # A low rate, since a band that only some recordings have would tell recorders apart, not classes.
        rate = min(int(np.quantile(rates, 0.1, method="lower")), HIGHEST_DEFAULT_RATE)
        seconds = float(np.clip(np.ceil(np.quantile(lengths, 0.99) * 10) / 10, 0.2, LONGEST_DEFAULT_SECONDS))
        codec = cls(column, data.sample_rate or rate, data.audio_seconds or seconds)
        sample = np.array(parallel_map(codec._log_mel, paths[:STATISTICS_SAMPLE]), np.float64)
        return replace(codec, mean=float(sample.mean()), variance=max(float(sample.var()), 1e-6))

    def feature(self, name: str) -> Feature:
        shape, columns = (self._frames, MELS, 1), (self.column,)
        return Feature(name, "audio", shape, "float16", columns, mean=(self.mean,), variance=(self.variance,))

    def encode(self, examples: Examples) -> np.ndarray:
        return np.array(parallel_map(self._log_mel, examples.items(self.column)))[..., None]

    def losses(self, examples: Examples) -> list[Note]:
        from gradbook.data.audio import measure_audio

        paths = [item for item in examples.items(self.column) if isinstance(item, Path | bytes)]
        count = sum(seconds > self.seconds for _, seconds in parallel_map(measure_audio, paths))
        text = f'Cut {count:,} clips in "{self.column}" to {self.seconds:g} s (data.audio_seconds).'
        return [{"kind": "truncated", "text": text, "count": count}] if count else []

    @property
    def _frames(self) -> int:
        return round(self.seconds / HOP_SECONDS)

    def _log_mel(self, item: Any) -> np.ndarray:
        window, hop = round(WINDOW_SECONDS * self.sample_rate), round(HOP_SECONDS * self.sample_rate)
        padded = np.zeros((self._frames - 1) * hop + window)
        samples = self._samples(item)[: len(padded)]
        padded[: len(samples)] = samples
        frames = np.lib.stride_tricks.sliding_window_view(padded, window)[::hop]  # (frames, window)
        spectrum = np.fft.rfft(frames * np.hanning(window + 1)[:-1], 2 * (self._filters.shape[1] - 1))
        power = spectrum.real**2 + spectrum.imag**2
        # einsum rather than BLAS, whose sums depend on its number of threads.
        return np.log(np.einsum("tf,mf->tm", power, self._filters) + SILENCE).astype(np.float16)

    def _samples(self, item: Any) -> np.ndarray:
        from gradbook.data.audio import decode_audio

        if item is None:
            return np.zeros(0)
        if isinstance(item, np.ndarray):
            return item / (np.iinfo(item.dtype).max + 1.0) if item.dtype.kind == "i" else item
        samples, rate = decode_audio(item, self.seconds + 2 * WINDOW_SECONDS)
        if rate == self.sample_rate or not len(samples):
            return samples
        from scipy.signal import resample_poly

        return resample_poly(samples, self.sample_rate, rate)

    @cached_property
    def _filters(self) -> np.ndarray:
        """Triangles with a peak of 1, of shape (mels, frequencies)."""
        size = 2 ** int(np.ceil(np.log2(WINDOW_SECONDS * self.sample_rate)))
        hertz = np.fft.rfftfreq(size, 1 / self.sample_rate)
        edges = 700 * np.expm1(np.linspace(np.log1p(20 / 700), np.log1p(hertz[-1] / 700), MELS + 2))
        return np.array([np.interp(hertz, edges[at : at + 3], [0, 1, 0]) for at in range(MELS)])
