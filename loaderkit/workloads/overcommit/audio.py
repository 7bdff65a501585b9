"""The work in a sample: add noise, resample by convolution, take log-mel features.

numpy and torch compute the same features.
"""

from __future__ import annotations

import functools
from typing import Any, NamedTuple

RATE = 16_000
SECONDS = 10
SNR_DECIBELS = 10
#: Speed perturbation: UP samples come out for every DOWN that go in.
UP, DOWN = 110, 100
TAPS = DOWN + 64
WINDOW, HOP, MELS = 512, 160, 80
CLIPS = 8


class Tables(NamedTuple):
    clips: Any
    noise: Any
    #: One windowed sinc for each of the UP phases.
    kernels: Any
    window: Any
    mel: Any


def features(index: int, library: str) -> Any:
    """Frames × MELS, as a numpy array."""
    tables = _tables()
    clip, noise = tables.clips[index % CLIPS], tables.noise[index % 997 :][: RATE * SECONDS]
    return (_with_numpy if library == "numpy" else _with_torch)(clip, noise, tables)


def _with_numpy(clip: Any, noise: Any, tables: Tables) -> Any:
    import numpy as np
    from numpy.lib.stride_tricks import sliding_window_view

    gain = np.sqrt(clip @ clip / (noise @ noise) / 10 ** (SNR_DECIBELS / 10))
    noisy = clip + np.float32(gain) * noise
    spans = np.ascontiguousarray(sliding_window_view(noisy, TAPS)[::DOWN])
    resampled = (spans @ tables.kernels.T).ravel()
    spectrum = np.fft.rfft(sliding_window_view(resampled, WINDOW)[::HOP] * tables.window)
    power = (spectrum.real**2 + spectrum.imag**2).astype(np.float32)
    return np.log(power @ tables.mel + np.float32(1e-3))


def _with_torch(clip: Any, noise: Any, tables: Tables) -> Any:
    import torch

    clip, noise, kernels, window, mel = map(torch.from_numpy, (clip, noise, *tables[2:]))
    noisy = clip + torch.sqrt(clip @ clip / (noise @ noise) / 10 ** (SNR_DECIBELS / 10)) * noise
    phases = torch.nn.functional.conv1d(noisy[None, None], kernels[:, None], stride=DOWN)
    spectrum = torch.fft.rfft(phases[0].T.flatten().unfold(0, WINDOW, HOP) * window)
    return torch.log((spectrum.real**2 + spectrum.imag**2) @ mel + 1e-3).numpy()


@functools.lru_cache(maxsize=1)
def _tables() -> Tables:
    import numpy as np

    random = np.random.RandomState(0)
    time = np.arange(RATE * SECONDS) / RATE
    pitches = random.uniform(100, 400, (CLIPS, 1))
    clips = np.sin(2 * np.pi * pitches * time * (1 + time / SECONDS))
    margin = (TAPS - DOWN) // 2
    distance = np.arange(TAPS) - margin - np.arange(UP)[:, None] * DOWN / UP
    kernels = np.sinc(distance) * np.cos(np.clip(distance / margin, -1, 1) * np.pi / 2) ** 2
    edges = 700 * np.expm1(np.linspace(0, np.log1p(RATE / 2 / 700), MELS + 2))
    bins = np.fft.rfftfreq(WINDOW, 1 / RATE)
    mel = np.stack([np.interp(bins, edges[band : band + 3], [0, 1, 0]) for band in range(MELS)], 1)
    noise = random.standard_normal(RATE * SECONDS + 997)
    tables = (clips, noise, kernels, np.hanning(WINDOW), mel)
    return Tables(*(np.ascontiguousarray(table, np.float32) for table in tables))
