"""Synthetic time exposures of five beach states, with varying tide, light and noise."""

import shutil
from bisect import bisect
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image, ImageFilter

from foredune.io.result_tables import SYNTHETIC_LABEL, write_synthetic_table

STATES = ["Ref", "LTT", "TBR", "RBB", "LBT"]
DAYS = 112
_SEED = 11
_START = pd.Timestamp("2021-03-01")
_HOURS = range(19, 31, 2)  # daylight in New Zealand, which spans midnight UTC
_MEAN_RESIDENCE_H, _LABELLED_FRACTION = 40, 0.25
_TERRACE_SUBMERGENCE_M = 0.55
_DUNE_COLOUR, _BEACH_COLOUR, _SEA_COLOUR = np.array(
    [[60, 85, 50], [190, 172, 135], [45, 85, 105]], np.float32
)


def simulate_markov_chain(matrix: np.ndarray, length: int, rng: np.random.Generator) -> np.ndarray:
    """Return `length` states that follow the transition `matrix`, starting after state 0."""
    edges, state = matrix.cumsum(axis=1)[:, :-1].tolist(), 0
    return np.array([state := bisect(edges[state], draw) for draw in rng.random(length).tolist()])


def _compute_tide_m(hours: np.ndarray) -> np.ndarray:
    return 0.7 * np.sin(2 * np.pi * hours / 12.42) + 0.15 * np.sin(2 * np.pi * hours / 12)


def generate_true_series(days: int = DAYS) -> pd.DataFrame:
    """Simulate a bar that migrates shoreward until a storm resets it. High water hides LTT."""
    rng = np.random.default_rng([_SEED, 0])
    hours = (24 * np.arange(days)[:, None] + np.array(_HOURS)).ravel()
    visits, changes = [len(STATES) - 1], np.cumsum(rng.gamma(4, _MEAN_RESIDENCE_H / 4, 2 * days))
    for _ in changes:
        storm = visits[-1] == 0 or (visits[-1] < 3 and rng.random() < 0.25)
        visits.append(int(rng.choice([3, 4], p=[0.3, 0.7])) if storm else visits[-1] - 1)
    visit, level = np.searchsorted(changes, hours), _compute_tide_m(hours)
    bar = np.array(visits)[visit]
    state = np.where((bar == 1) & (level > _TERRACE_SUBMERGENCE_M), 0, bar)
    times = _START + pd.to_timedelta(hours, unit="h")
    epochs = (times - pd.Timestamp(0)) // pd.Timedelta(seconds=1)
    names = epochs.astype(str) + times.strftime(".%a.%b.%d_%H_%M_%S.GMT.%Y.example.c1.timex.jpg")
    columns = {"image": times.strftime("%Y-%m/") + names, "time_utc": times, "visit": visit}
    return pd.DataFrame(columns | {"state": np.array(STATES)[state], "level_m": level})


def _draw_foam(
    state: str, x: np.ndarray, offshore: np.ndarray, shape_rng: np.random.Generator
) -> np.ndarray:
    """Return the foam intensity, 0 to 1. `offshore` is the distance from the shoreline."""
    phase = 2 * np.pi * (shape_rng.uniform(2.5, 4.5) * x + shape_rng.random())
    rhythm = np.sin(phase + 0.6 * np.sin(0.4 * phase + 6 * shape_rng.random()))
    size = shape_rng.uniform(0.6, 1.3)

    def draw_band(centre: "float | np.ndarray", width: float) -> np.ndarray:
        return np.exp(-(((offshore - centre) / width) ** 2))

    return {
        "Ref": draw_band(0.02, 0.03) * 0.5 * size,
        "LTT": draw_band(0.07 * size + 0.012 * rhythm, 0.06),
        "TBR": draw_band(0.13 * size + 0.03 * rhythm, 0.1) / (1 + np.exp(-4 * (rhythm + 0.3))),
        "RBB": draw_band(0.22 + 0.05 * size * rhythm, 0.055) * (0.8 - 0.2 * rhythm),
        "LBT": draw_band(0.28 + 0.015 * size * rhythm, 0.055),
    }[state]


def draw_timex(
    state: str, visit: int, level_m: float, image_index: int, width: int = 256
) -> Image.Image:
    """Draw a plan view with the sea at the top. Images of one `visit` share the bar's shape."""
    shape_rng, rng = (
        np.random.default_rng([_SEED, *key]) for key in ((1, visit), (2, image_index))
    )
    x, y = np.linspace(0, 1, width)[None], np.linspace(1, 0, width * 5 // 8)[:, None]
    offshore = y - (0.3 - 0.06 * level_m + 0.008 * np.sin(23 * x + 6 * shape_rng.random()))
    breaking = np.clip(rng.normal(0.75 - 0.25 * level_m, 0.15), 0.1, 1)
    bar = breaking * _draw_foam(state, x, offshore, shape_rng) * (offshore > 0)
    foam = np.maximum(bar, 0.7 * np.exp(-((offshore / 0.014) ** 2)))[..., None]
    dune = y < 0.1 + 0.012 * np.sin(31 * x) + 0.008 * np.sin(83 * x)
    ground = np.where(
        dune[..., None], _DUNE_COLOUR, np.where(offshore[..., None] < 0, _BEACH_COLOUR, _SEA_COLOUR)
    )
    colour = ground * (1 - foam) + 245 * foam
    glare = rng.exponential(25) * np.exp(-((x - rng.random()) ** 2 + (y - 0.8) ** 2) / 0.1)
    haze, light = rng.beta(1, 6), rng.uniform(0.6, 1.05) * rng.normal(1, 0.04, 3)
    colour = (colour * (1 - haze) + 170 * haze + glare[..., None]) * light
    noise = rng.normal(0, rng.uniform(1, 6), (*offshore.shape, 1))
    return Image.fromarray((colour + noise).clip(0, 255).astype(np.uint8))


def write_images(image_directory: Path, days: int = DAYS) -> None:
    """Write the archive. The first third is smaller and grey, and 4 % should fail cleaning."""
    rows, previous = generate_true_series(days), image_directory
    for image_index, row in enumerate(rows.to_dict("records")):
        path, is_first_camera = image_directory / row["image"], image_index < len(rows) / 3
        path.parent.mkdir(parents=True, exist_ok=True)
        image = draw_timex(
            row["state"], row["visit"], row["level_m"], image_index, 192 if is_first_camera else 256
        )
        if image_index % 100 == 11:
            image = image.point(lambda value: value // 8)
        if image_index % 100 == 32:
            image = image.filter(ImageFilter.GaussianBlur(10))
        image.convert("L" if is_first_camera else "RGB").save(
            path, quality=85, comment=SYNTHETIC_LABEL
        )
        if image_index % 100 == 53:
            shutil.copyfile(previous, path)
        if image_index % 100 == 74:
            path.write_bytes(path.read_bytes()[:1500])
        previous = path


def sample_labels(days: int = DAYS, fraction: float = _LABELLED_FRACTION) -> pd.DataFrame:
    return (
        generate_true_series(days)
        .sample(frac=fraction, random_state=_SEED)
        .sort_index()[["image", "state"]]
    )


def _generate_tide_table() -> pd.DataFrame:
    hours = np.arange(24 * (DAYS + 2))
    times = _START + pd.to_timedelta(hours, unit="h")
    return pd.DataFrame({"time_utc": times, "level_m": _compute_tide_m(hours).round(3)})


def write_example(output_path: Path) -> None:
    """The name of `output_path` selects the file; see `BeachStateConfig.example_pattern`."""
    if output_path.name == "beach-images":
        partial = output_path.with_name(f".{output_path.name}.partial")
        write_images(partial)
        partial.replace(output_path)
        return
    write_synthetic_table(
        output_path,
        sample_labels() if output_path.name == "beach-labels.csv" else _generate_tide_table(),
    )
