"""Compare surfbeat with the measured Deltaflume 2006 profiles, beside XBeach on the same input.

Writes results/volumes.csv and results/profiles.png beside this file. Exits 1 if surfbeat's volume
error exceeds XBeach's by more than ten percentage points in any test.
"""

import os
import sys
from pathlib import Path

import pandas as pd
import xarray as xr

from foredune.coastal.impact_measures import compute_dune_erosion_volume
from foredune.engines.surfbeat.case import read_case
from foredune.engines.surfbeat.solve import solve_case
from foredune.io.result_tables import write_table
from foredune.reporting.figures import BLUE, GREY, RED, create_figure

TESTS = ("T01", "T02", "T03", "T04")
RESULTS = Path(__file__).parent / "results"
ALLOWED_EXCESS = 0.10


def main() -> int:
    if "FOREDUNE_DATA" not in os.environ:
        sys.exit("Set FOREDUNE_DATA to the data directory; see README.md.")
    data = Path(os.environ["FOREDUNE_DATA"])
    surveys = pd.read_csv(data / "data/profiles/deltaflume_2006/profiles.csv")
    figure, panels = create_figure(2, 2, height=5.6, sharex=True, sharey=True)
    rows = []
    for test, axes in zip(TESTS, panels, strict=True):
        case_directory = data / f"xbeach/cases/f{test}"
        solve_case(read_case(case_directory), RESULTS / f"{test}.nc", seed=0)
        measured = surveys[surveys.test == test].pivot(index="x", columns="t_h", values="z")
        profiles = {
            "measured": (measured.index.to_numpy(), *measured.iloc[:, [0, -1]].to_numpy().T)
        }
        for name, path in (
            ("XBeach", case_directory / "reference.nc"),
            ("surfbeat", RESULTS / f"{test}.nc"),
        ):
            run = xr.load_dataset(path).squeeze()
            profiles[name] = (run.globalx.values, *run.zb.values[[0, -1]])
        rows.append(
            {"test": test}
            | {n: compute_dune_erosion_volume(*bed, 0) for n, bed in profiles.items()}
        )

        axes.plot(*profiles["measured"][:2], color=GREY, label="before")
        for (name, (x, _, after)), style in zip(
            profiles.items(), (("black", "-"), (RED, "--"), (BLUE, "-")), strict=True
        ):
            axes.plot(
                x, after, color=style[0], linestyle=style[1], linewidth=1.2, label=f"{name}, 6 h"
            )
        axes.set(title=test, xlim=(175, 225), ylim=(-1.8, 2))
    figure.supxlabel("Distance from the wave board (m)")
    figure.supylabel("Bed level above still water (m)")
    panels[0].legend()
    figure.savefig(RESULTS / "profiles.png", dpi=150)

    table = pd.DataFrame(rows)
    for model in ("XBeach", "surfbeat"):
        table[f"{model}_error"] = table[model] / table.measured - 1
    write_table(RESULTS / "volumes.csv", table)
    print(table.round(2).to_string(index=False))
    return int((table.surfbeat_error.abs() > table.XBeach_error.abs() + ALLOWED_EXCESS).any())


if __name__ == "__main__":
    sys.exit(main())
