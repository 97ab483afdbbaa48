"""Run seeded synthetic beaches on surfbeat and on a real XBeach, and compare them.

    python validation/xbeach/plain_beaches.py --xbeach PATH [--seed N] [--count N]

Writes results/plain_beaches.csv and .png beside this file. XBeach's output is kept there and
reused. Exits 1 if a peak velocity or the erosion bias is beyond its limit.
"""

import argparse
import hashlib
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from foredune.engines.surfbeat.case import read_case
from foredune.engines.surfbeat.solve import solve_case
from foredune.engines.xbeach import writer
from foredune.io.result_tables import write_table
from foredune.reporting.figures import BLUE, GREY, RED, create_figure

RESULTS = Path(__file__).parent / "results"
MAX_VELOCITY_RATIO = 1.5
MAX_EROSION_BIAS = 0.08
PARAMETER_RANGES = {
    "cell_m": (1, 3),
    "hs_m": (1.5, 4),
    "tp_s": (7, 13),
    "beach_slope": (0.03, 0.13),
    "shoreface_slope": (0.01, 0.03),
    "step_depth_m": (1, 3.5),
    "crest_m": (3, 6),
    "d50_m": (2e-4, 4e-4),
}


def sample_beach(rng: np.random.Generator) -> dict[str, float]:
    parameters = {name: rng.uniform(*bounds) for name, bounds in PARAMETER_RANGES.items()}
    # Cells are uniform, or grow with depth at one of two rates.
    return parameters | {"morfac": rng.integers(1, 6), "cell_growth": rng.choice([0, 0.5, 1.5])}


def render_case(beach: dict[str, float]) -> dict[str, str]:
    """A plane beach above a plane shoreface, under steady waves for two hours."""
    step_z, offshore_z = -beach["step_depth_m"], -max(7, 3 * beach["hs_m"])
    step_x, crest_x = step_z / beach["beach_slope"], beach["crest_m"] / beach["beach_slope"]
    offshore_x = step_x + (offshore_z - step_z) / beach["shoreface_slope"]
    profile = [offshore_x, step_x, crest_x], [offshore_z, step_z, beach["crest_m"]]
    points = [crest_x + 10]
    while points[-1] > offshore_x - 30:
        depth = max(-np.interp(points[-1], *profile) - 0.5, 0)
        points.append(points[-1] - min(beach["cell_m"] * (1 + beach["cell_growth"] * depth), 11))
    x = np.array(points[::-1])
    duration = 7200
    keywords = writer.LAYOUT_KEYWORDS | dict.fromkeys(("tstop", "tintg", "tintm"), duration)
    keywords |= {"nx": x.size - 1, "random": 0, "morfac": beach["morfac"]}
    keywords |= {"d50": round(beach["d50_m"], 6), "d90": round(1.5 * beach["d50_m"], 6)}
    return {
        "params.txt": writer.format_keywords(keywords) + "nglobalvar = 1\nzb\nnmeanvar = 1\nu\n",
        **writer.render_grid_files(x - x[0], np.interp(x, *profile)),
        **writer.render_waves_file(
            np.array([beach["hs_m"]]), np.array([beach["tp_s"]]), duration, 20
        ),
        **writer.render_tide_file(np.array([0, 2 * duration]), np.zeros(2)),
    }


def run_models(files: dict[str, str], xbeach: Path) -> dict[str, xr.Dataset]:
    case_directory = RESULTS / "cases" / hashlib.sha256(repr(files).encode()).hexdigest()[:12]
    case_directory.mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        (case_directory / name).write_text(text)
    outputs = {name: case_directory / f"{name}.nc" for name in ("xbeach", "surfbeat")}
    if not outputs["xbeach"].exists():
        subprocess.run([xbeach], cwd=case_directory, check=True, stdout=subprocess.DEVNULL)
        (case_directory / "xboutput.nc").rename(outputs["xbeach"])
    solve_case(read_case(case_directory), outputs["surfbeat"], seed=0)
    return {name: xr.load_dataset(path).squeeze() for name, path in outputs.items()}


def measure_run(run: xr.Dataset) -> dict[str, float]:
    """Peak cell velocity, all erosion, and the net loss above still water."""
    widths, (before, after) = np.gradient(run.globalx.values), run.zb.values[[0, -1]]
    return {
        "peak_velocity_m_per_s": float(max(run.u_max.max(), -run.u_min.min())),
        "erosion_m3_per_m": (before - after).clip(0) @ widths,
        "beach_loss_m3_per_m": (before.clip(0) - after.clip(0)) @ widths,
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--xbeach", type=Path, required=True)
    parser.add_argument("--seed", type=int, default=2)
    parser.add_argument("--count", type=int, default=30)
    arguments = parser.parse_args()
    rng = np.random.default_rng(arguments.seed)
    figure, panels = create_figure(-(-arguments.count // 5), 5, height=arguments.count / 3.5)
    rows = []
    for axes in panels[: arguments.count]:
        beach = sample_beach(rng)
        runs = run_models(render_case(beach), arguments.xbeach.absolute())
        for (model, run), color in zip(runs.items(), (RED, BLUE), strict=True):
            beach |= {f"{model}_{name}": value for name, value in measure_run(run).items()}
            nearshore = run.zb.values[0] > -4
            axes.plot(run.globalx[nearshore], run.zb[-1, nearshore], color=color, label=model)
        axes.plot(run.globalx[nearshore], run.zb[0, nearshore], color=GREY, label="before")
        rows.append(beach)
    figure.supxlabel("Cross-shore distance (m), on synthetic beaches")
    figure.supylabel("Bed level above still water (m)")
    panels[0].legend()
    figure.savefig(RESULTS / "plain_beaches.png", dpi=150)

    table = pd.DataFrame(rows)
    write_table(RESULTS / "plain_beaches.csv", table)
    ratios = table.surfbeat_peak_velocity_m_per_s / table.xbeach_peak_velocity_m_per_s
    print(f"peak velocity over XBeach's: {ratios.min():.2f} to {ratios.max():.2f}")
    biases = []
    for name in ("erosion_m3_per_m", "beach_loss_m3_per_m"):
        actual, expected = table[f"surfbeat_{name}"], table[f"xbeach_{name}"]
        biases.append(actual.sum() / expected.sum() - 1)
        error = (actual / expected - 1).abs().median()
        print(f"{name}: bias {biases[-1]:+.1%}, median absolute error {error:.1%}")
    return int(ratios.max() > MAX_VELOCITY_RATIO or np.abs(biases).max() > MAX_EROSION_BIAS)


if __name__ == "__main__":
    sys.exit(main())
