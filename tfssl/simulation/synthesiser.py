"""Speech-like, music-like and noisy sounds, so that training downloads nothing.

They need not sound convincing. A localizer relies on where energy sits in time and frequency (onsets, pitch pulses,
harmonics, held notes), so those are what vary.
"""

import numpy as np
from scipy import fft, signal

from tfssl.conventions import SAMPLE_RATE, Complexes, Floats
from tfssl.simulation.spectra import colouring, filtered, hertz, smooth_curve, unit_level

_PHONE_SAMPLES = 4096
_TABLE_SAMPLES = 2048
_FORMANTS_HZ = np.array([[280, 850], [850, 2300], [2300, 3100], [3300, 3900], [4300, 5000], [5400, 6200], [6600, 7500]])


def synthesise(rng: np.random.Generator, length: int) -> Floats:
    """A sound [sample] of a random kind, as if recorded: coloured, with some hiss and often its own reverberation."""
    kind = rng.choice(3, p=[0.5, 0.43, 0.07])
    sound = unit_level((speech, music, noises)[kind](rng, length))
    gains = colouring(rng, length, tilt_db=rng.uniform(-3.5, 1), ripple_db=rng.uniform(1, 5)).astype(np.complex64)
    if rng.random() < (0.4, 0.75, 0.3)[kind]:
        rt60, wet_db = (rng.uniform(0.6, 2.2), rng.uniform(-15, 6)) if kind == 1 else (0.3, rng.uniform(-25, -8))
        tail = _noise(rng, length) * np.exp(-6.9 / rt60 * _seconds(length))
        gains *= 1 + fft.rfft(tail / np.linalg.norm(tail)) * 10 ** (wet_db / 20)
    hiss = _noise(rng, length) * 10 ** (rng.uniform(-65, -35) / 20)
    return unit_level(filtered(sound, gains)) + hiss


def speech(rng: np.random.Generator, length: int) -> Floats:
    """Glottal pulses and breath through a run of vowels, nasals, fricatives, stops and pauses."""
    padded = length + _PHONE_SAMPLES
    time, frequency = _seconds(padded), hertz(_PHONE_SAMPLES)
    intonation = 0.12 * smooth_curve(rng, time, 2 + padded // 2500)
    jitter = 0.012 * smooth_curve(rng, time, 2 + padded // 160)
    voicing = _pulses(_log_uniform(rng, 85, 270) * np.exp(intonation + jitter))
    breath = _noise(rng, padded)
    glottis = 1 / (1 + 1j * frequency / rng.uniform(80, 400)) / (1 + 1j * frequency / _log_uniform(rng, 1200, 9000))
    breathiness = _log_uniform(rng, 0.02, 0.25) * (0.3 + frequency / 2500)
    tract_scale = rng.uniform(0.88, 1.1)

    sound, start = np.zeros(padded, np.float32), 0
    while start < length:
        phone = str(rng.choice(["vowel", "nasal", "fricative", "stop", "pause"], p=[0.55, 0.14, 0.15, 0.12, 0.04]))
        if phone == "pause":
            start += int(rng.integers(800, 3000))
            continue
        if phone == "stop":
            start += int(rng.integers(300, 1000))
            if start >= length:
                break
        duration = int(rng.integers(200, 900) if phone == "stop" else rng.integers(800, 2600))
        attack = rng.uniform(4, 40) if phone == "stop" else rng.uniform(80, 600)
        release = duration if phone == "stop" else rng.uniform(300, 700)
        envelope = _envelope(duration, attack, release)
        spectrum = fft.rfft(breath[start : start + duration] * envelope, _PHONE_SAMPLES)
        if phone in ("vowel", "nasal"):
            pulses = fft.rfft(voicing[start : start + duration] * envelope, _PHONE_SAMPLES)
            formants = rng.uniform(*_FORMANTS_HZ.T) * tract_scale
            spectrum = (pulses + breathiness * spectrum) * glottis * _formants(rng, frequency, formants)
            if phone == "nasal":
                spectrum /= 1 + 1j * frequency / 250
        else:
            peak = _log_uniform(rng, 1200 if phone == "stop" else 2500, 7000)
            spectrum *= frequency / peak * _resonance(frequency, peak, peak * rng.uniform(0.2, 0.8)) + 0.1
        level_db = rng.normal({"vowel": 0, "nasal": -6}.get(phone, -14), 4.5)
        piece = unit_level(fft.irfft(spectrum)) * (duration / _PHONE_SAMPLES) ** 0.5
        sound[start : start + _PHONE_SAMPLES] += piece * 10 ** (level_db / 20)
        start += int(duration * rng.uniform(0.65, 0.95))
    return sound[:length]


def music(rng: np.random.Generator, length: int) -> Floats:
    """One to five instruments that play in one key and tempo, with or without drums."""
    beat = int(SAMPLE_RATE * rng.uniform(0.1, 0.3))
    scale_hz = 55 * 2 ** (rng.random() + (np.arange(5)[:, None] + np.array([0, 2, 4, 5, 7, 9, 11]) / 12).ravel())
    parts = [_instrument(rng, length, beat, scale_hz) for _ in range(rng.integers(1, 6))]
    if rng.random() < 0.4:
        parts.append(_strikes(rng, length, beat))
    return np.sum([unit_level(part) * 10 ** (rng.uniform(-12, 0) / 20) for part in parts], axis=0)


def noises(rng: np.random.Generator, length: int) -> Floats:
    """Knocks and claps, or a wavering rush."""
    if rng.random() < 0.5:
        return _strikes(rng, length, int(rng.integers(800, 4000)))
    rush = _noise(rng, length) * np.exp(rng.random() * smooth_curve(rng, _seconds(length), 2 + length // 1500))
    return filtered(rush, colouring(rng, length, tilt_db=rng.uniform(-7, 1), ripple_db=6))


def _instrument(rng: np.random.Generator, length: int, beat: int, scale_hz: Floats) -> Floats:
    """Held or plucked notes, each read from a one-cycle table of the instrument's harmonics."""
    held, register = rng.random() < 0.55, rng.integers(4, len(scale_hz) - 7)
    attack = rng.uniform(200, 1500) if held else rng.uniform(10, 150)
    decay_s = np.inf if held else _log_uniform(rng, 0.08, 0.8)
    brightness_hz, rolloff = _log_uniform(rng, 700, 8000), rng.uniform(0.3, 1.8)
    time = _seconds(length)
    vibrato = 1 + held * rng.uniform(0, 0.012) * np.sin(2 * np.pi * rng.uniform(4, 7) * time + rng.uniform(0, 7))
    wobbling_time = np.cumsum(vibrato, dtype=float) / SAMPLE_RATE
    harmonics = np.arange(1, 200)
    timbre = harmonics**-rolloff * np.exp(0.6 * rng.standard_normal(199) + 1j * rng.uniform(0, 7) * rng.random(199))

    sound, start = np.zeros(length, np.float32), 0
    while start < length:
        step = beat * int(rng.choice([1, 1, 2, 2, 3, 4]))
        span = slice(start, min(length, start + int(step * rng.uniform(0.7, 1.6))))
        count = span.stop - start
        envelope = _envelope(count, attack, 500) * np.exp(-time[:count] / decay_s) * rng.uniform(0.4, 1)
        for pitch in scale_hz[register + rng.integers(-4, 7, rng.choice([1, 1, 2, 3]))]:
            partials = timbre * (harmonics * pitch < 7800) / (1 + (harmonics * pitch / brightness_hz) ** 2)
            table = fft.irfft(np.r_[0, partials], 8 * _TABLE_SAMPLES).astype(np.float32)
            sound[span] += table[(wobbling_time[span] * (pitch * len(table))).astype(int) % len(table)] * envelope
        start += step
    # Bow, breath and hammer noise follows the notes' loudness.
    return sound * (1 + _log_uniform(rng, 0.002, 0.05) * _noise(rng, length))


def _strikes(rng: np.random.Generator, length: int, beat: int) -> Floats:
    """Bursts of noise that die away, from three differently coloured things struck on the beat."""
    sound = np.zeros(length, np.float32)
    for _ in range(3):
        hits = np.zeros(length)
        beats = hits[rng.integers(beat) % length :: beat]
        beats[:] = rng.uniform(0.3, 1, len(beats)) * (rng.random(len(beats)) < 0.5)
        beats[rng.integers(len(beats))] = 1
        envelope = signal.lfilter([1], [1, -np.exp(-1 / _log_uniform(rng, 100, 1800))], hits).astype(np.float32)
        gains = colouring(rng, length, tilt_db=rng.uniform(-10, 5), ripple_db=5)
        sound += unit_level(filtered(_noise(rng, length), gains)) * envelope * rng.uniform(0.2, 1)
    return sound


def _pulses(pitch_hz: Floats) -> Floats:
    """A band-limited pulse train of unit level, from the closed form of a sum of cosines."""
    half_phase = np.pi * (np.cumsum(pitch_hz, dtype=float) / SAMPLE_RATE % 1).astype(np.float32) + 1e-4
    harmonics = np.floor(7900 / pitch_hz)
    return (np.sin((2 * harmonics + 1) * half_phase) / np.sin(half_phase) - 1) / np.sqrt(2 * harmonics)


def _formants(rng: np.random.Generator, frequency: Floats, centres: Floats) -> Complexes:
    """A vocal tract: resonators in series, with a lift that stands for the formants above the band."""
    widths = rng.uniform(50, 130, len(centres)) + 0.04 * centres
    response = np.prod([_resonance(frequency, *pair) for pair in zip(centres, widths, strict=True)], axis=0)
    return response * np.exp((frequency / 3100) ** 2)


def _resonance(frequency: Floats, centre: float, width: float) -> Complexes:
    return 1 / (1 - (frequency / float(centre)) ** 2 + 1j * frequency * float(width / centre**2))


def _envelope(length: int, attack: float, release: float) -> Floats:
    index = np.arange(length, dtype=np.float32)
    return np.minimum(index / attack, 1) ** 1.5 * np.minimum((length - index) / release, 1) ** 1.5


def _noise(rng: np.random.Generator, length: int) -> Floats:
    return rng.standard_normal(length, np.float32)


def _seconds(length: int) -> Floats:
    return np.arange(length, dtype=np.float32) / SAMPLE_RATE


def _log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return low * (high / low) ** rng.random()
