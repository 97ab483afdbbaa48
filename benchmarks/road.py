"""Time the road study's full protocol, step by step, for 7 storms on synthetic tables.

    python benchmarks/road.py [TRANSECTS...]

It runs on one core. Exits 1 if a target is missed.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from timing import print_steps, time_command, write_config

from foredune.studies.road.example import MHW_M, generate_smooth_noise, simulate_overwash

TARGETS_S = {2000: 300, 20_000: 3000}
STORMS = {
    f"storm-{number}": (4.5 + 0.25 * number, 12 + number % 2, 1.2 + 0.08 * number)
    for number in range(7)
}


def generate_survey(transect_count: int, rng: np.random.Generator, storm: str) -> pd.DataFrame:
    """Return twelve indicators and the impacts for transects 10 m apart."""
    coast_rng = np.random.default_rng(7)
    beach, toe, crest, setback, road_level, back_barrier, angle = (
        np.tanh(
            0.8 * generate_smooth_noise(coast_rng, transect_count, sigma)
            + rng.normal(0, 0.1, transect_count)
        )
        for sigma in (20, 15, 8, 25, 40, 30, 100)
    )
    beach, toe, crest = 50 + 15 * beach, 2.3 + 0.4 * toe, 5 + 1.7 * crest
    setback, road_level, back_barrier = (
        115 + 55 * setback,
        1.4 + 0.4 * road_level,
        260 + 140 * back_barrier,
    )
    morphology = pd.DataFrame(dict(beach_m=beach, toe_z=toe, crest_z=crest, toe_to_road_m=setback))  # noqa: C408
    columns = {
        "storm": storm,
        "transect_id": np.arange(transect_count),
        "island_width_m": beach + setback + back_barrier,
        "crest_elevation_m": crest,
        "road_elevation_m": road_level,
        "crest_above_road_m": crest - road_level,
        "road_to_ocean_m": beach + setback,
        "volume_m3_per_m": beach * toe / 2 + 18 * crest + setback * road_level,
        "road_to_estuary_m": back_barrier,
        "beach_width_m": beach,
        "beach_slope": (toe - MHW_M) / beach,
        "toe_elevation_m": toe,
        "road_to_toe_m": setback,
        "wave_angle_deg": 30 + 25 * angle,
        "impacted": simulate_overwash(
            morphology, STORMS[storm], generate_smooth_noise(rng, transect_count, 5)
        ),
    }
    return pd.DataFrame(columns)


def benchmark_protocol(project_directory: Path, transect_count: int) -> bool:
    rng, table = np.random.default_rng(1), project_directory / "table.csv"
    names = ("hs_m", "tp_s", "water_level_m")
    storms = {name: dict(zip(names, storm, strict=True)) for name, storm in STORMS.items()}
    surveys = {"all": {"indicators": str(table), "spacing_m": 10}}
    training_config = {"surveys": surveys, "impacts": {"file": str(table)}, "storms": storms}
    write_config(project_directory, {"road": training_config})
    rows = pd.concat(generate_survey(transect_count, rng, storm) for storm in STORMS)
    table.write_text("# Synthetic data\n" + rows.to_csv(index=False, float_format="%.4f"))
    scoring_config = {"surveys": surveys, "model": str(project_directory / "results/road/model")}
    write_config(project_directory / "new", {"road": scoring_config})
    cost = time_command(
        f"7 storms x {transect_count:,} transects", "run", project_directory, "--cores", 1
    )
    print_steps(project_directory)
    time_command("scoring with the saved model", "run", project_directory / "new", "--cores", 1)
    return cost.cpu_s < TARGETS_S.get(transect_count, np.inf)


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch_directory:
        sizes = map(int, sys.argv[1:] or TARGETS_S)
        targets_met = [
            benchmark_protocol(Path(scratch_directory, str(size)), size) for size in sizes
        ]
    sys.exit(not all(targets_met))


if __name__ == "__main__":
    main()
