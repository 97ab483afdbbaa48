"""Run the area engine at 32 Sobol' points over the ranges of Kroon et al. (2025).

    python validation/sand-engine/spread.py [--refine]

Each run covers 14 months. Writes results/spread/.
With --refine it instead halves each step at the middle of the ranges.
Exits 1 if a check fails.
"""

import argparse
import os
import sys
import tempfile
import time
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
import yaml

from foredune.engines.area.config import AreaConfig
from foredune.engines.area.template import AreaTemplate
from foredune.engines.parameters import KROON_PARAMETERS
from foredune.ensemble.failures import RunError
from foredune.io.spatial.polygons import mask_points_inside, read_polygons
from foredune.reporting.figures import create_figure
from foredune.stats.sampling import sample_sobol_points

STUDY_DIRECTORY = Path(__file__).parent
POINT_COUNT = 32
KROON_LOSS_MM3 = 1.3
MAX_CPU_S = 10
MAX_REFINED_CHANGE = 0.15
AREAS = ["south", "centre", "north"]
OUTPUT_DIRECTORY = Path("results/spread")
LOW, HIGH = np.array([(parameter.low, parameter.high) for parameter in KROON_PARAMETERS.values()]).T


def build_template(**overrides: object) -> AreaTemplate:
    section = yaml.safe_load(Path("config/config.yaml").read_text())["engines"]["area"]
    del section["cross_shore_cell_m"]  # this checks the engine's default grid
    return AreaTemplate.from_config(AreaConfig(**section | {"end": date(2012, 10, 3)} | overrides))


def run_point(
    template: AreaTemplate, unit_point: np.ndarray
) -> tuple[dict[str, float], np.ndarray]:
    """Return the CPU time and the volume changes in million m3, and the final bed levels."""
    values = dict(zip(KROON_PARAMETERS, LOW + unit_point * (HIGH - LOW), strict=True))
    runner, grid = template.settings.create_runner(frozenset()), template.grid
    runner.prepare()
    with tempfile.TemporaryDirectory() as case_directory:
        for name, content in template.render(values).files.items():
            Path(case_directory, name).write_bytes(
                content.encode() if isinstance(content, str) else content
            )
        started = time.process_time()
        history = runner.run(Path(case_directory), 0, np.inf)
    row = {"cpu_s": time.process_time() - started}
    volume_changes = ((history.zb[-1] - history.zb[0]) * history.area).to_numpy() / 1e6
    for name in AREAS:
        polygons = read_polygons(Path("areas.geojson"), name, "EPSG:28992")
        row[name] = volume_changes[
            mask_points_inside(polygons, grid.x.ravel(), grid.y.ravel())
        ].sum()
    bed = history.zb[-1].to_numpy().reshape(grid.bed.shape)
    alongshore = grid.widths.cumsum() - grid.widths / 2
    # The northern limit of dry land more than 200 m seaward of the original coast.
    row_count = round(1150 / grid.dx)
    row["tip_advance_m"] = alongshore[(bed[:row_count] > 0).any(0)].max()
    row["tip_advance_m"] -= alongshore[(grid.bed[:row_count] > 0).any(0)].max()
    return row | values, bed


def plot_maps(
    template: AreaTemplate, table: pd.DataFrame, final_beds: dict[int, np.ndarray]
) -> None:
    grid, ranked = template.grid, table.centre.sort_values(ascending=False).index
    alongshore = (grid.widths.cumsum() - grid.widths / 2) / 1000
    cross_shore = (np.arange(len(grid.bed)) + 0.5) * grid.dx / 1000
    figure, axes = create_figure(3, 1, 6.6, sharex=True)
    plotted_points = {
        "Least": ranked[0],
        "Median": ranked[len(ranked) // 2],
        "Greatest": ranked[-1],
    }
    for ax, (label, point) in zip(axes, plotted_points.items(), strict=True):
        mesh = ax.pcolormesh(
            alongshore, cross_shore, final_beds[point] - grid.bed, cmap="RdBu_r", vmin=-5, vmax=5
        )
        ax.contour(
            alongshore, cross_shore, grid.bed, [0], colors="k", linewidths=0.7, linestyles="dotted"
        )
        ax.contour(alongshore, cross_shore, final_beds[point], [0], colors="k", linewidths=0.9)
        title = f"{label} loss: {-table.centre[point]:.2f} million m³"
        ax.set(title=title, ylabel="Landward (km)", aspect="equal", ylim=(cross_shore[-1], 0))
    axes[-1].set_xlabel("To the north-east (km). Shoreline: dotted in 2011, solid 14 months on")
    figure.colorbar(mesh, ax=axes, label="Bed change (m)", shrink=0.6, extend="both")
    figure.savefig(OUTPUT_DIRECTORY / "maps.png", dpi=150)


def check_spread() -> dict[str, bool]:
    template, rows, final_beds = build_template(), {}, {}
    for point, unit_point in enumerate(sample_sobol_points(POINT_COUNT, LOW.size, seed=1)):
        try:
            rows[point], final_beds[point] = run_point(template, unit_point)
        except RunError as error:
            print(f"point {point}: {error}")
    table = pd.DataFrame(rows).T
    table.to_csv(OUTPUT_DIRECTORY / "points.csv", index_label="point")
    plot_maps(template, table, final_beds)
    print(f"{template.grid.bed.shape} cells, {len(template.wave_conditions)} wave conditions")
    print(table.iloc[:, :5].quantile([0, 0.05, 0.5, 0.95, 1]).round(2))
    print(f"the north gains more than the south in {(table.north > table.south).sum()} runs")
    print(f"the tip advances in {(table.tip_advance_m > 0).sum()} runs")
    median = table.median()
    return {
        "no run fails": len(table) == POINT_COUNT,
        f"every run takes under {MAX_CPU_S} s of CPU": table.cpu_s.max() < MAX_CPU_S,
        "median loss within a factor 2 of Kroon et al.": 0.5 < -median.centre / KROON_LOSS_MM3 < 2,
        "the north gains more than the south": median.north > median.south,
        "the spit extends northward": median.tip_advance_m > 0,
    }


def check_refinement() -> dict[str, bool]:
    default_config = build_template().settings
    halved_settings = {
        "by default": [],
        "half the cell size": ["alongshore_cell_m", "cross_shore_cell_m"],
        "half the bed step": ["bed_step"],
        "half the spell": ["spell_h"],
        "half the calm limit": ["calm_hs_m"],
    }
    rows = {
        label: run_point(
            build_template(**{name: getattr(default_config, name) / 2 for name in names}), 0.5
        )[0]
        for label, names in halved_settings.items()
    }
    rows["the study's cells"] = run_point(build_template(cross_shore_cell_m=35), 0.5)[0]
    table = pd.DataFrame(rows).T[["cpu_s", *AREAS]]
    table.to_csv(OUTPUT_DIRECTORY / "refined.csv", index_label="run")
    change = (table[AREAS] / table[AREAS].iloc[0] - 1).iloc[1:]
    print(table.round(3), (100 * change).round(1).add_suffix(" (%)"), sep="\n")
    return {
        f"{label} changes volumes by under 15 %": change.loc[label].abs().max() < MAX_REFINED_CHANGE
        for label in ("half the cell size", "half the bed step")
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--refine", action="store_true")
    run_checks = check_refinement if parser.parse_args().refine else check_spread
    os.environ["FOREDUNE_DATA"] = str(Path(os.environ["FOREDUNE_DATA"]).absolute())
    os.chdir(STUDY_DIRECTORY)
    OUTPUT_DIRECTORY.mkdir(parents=True, exist_ok=True)
    checks = run_checks()
    for check, passed in checks.items():
        print("ok    " if passed else "FAILED", check)
    sys.exit(not all(checks.values()))
