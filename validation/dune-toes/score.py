"""Score the toe rule against the 200 toes that experts picked for pybeach."""

import os
from pathlib import Path

import numpy as np
import pandas as pd

from foredune.coastal.profiles import find_landmarks

MHW_M = 0.23  # Santa Rosa Island, in NAVD88


def main() -> None:
    data_directory = Path(os.environ["FOREDUNE_DATA"], "data/profiles/pybeach_dune_toes")
    reference = pd.read_csv(data_directory / "toes.csv", index_col="profile_id")
    landmarks = pd.DataFrame(
        {
            name: find_landmarks(points.x.to_numpy(), points.z.to_numpy(), MHW_M)._asdict()
            for name, points in pd.read_csv(data_directory / "profiles.csv").groupby("profile_id")
        }
    ).T
    for axis in "xz":
        error = (landmarks[f"toe_{axis}_m"] - reference[f"{axis}_toe"]).abs()
        print(
            f"{axis}: median error {error.median():.2f} m, mean {error.mean():.2f} m, "
            f"RMSE {np.sqrt((error**2).mean()):.2f} m, on {error.count()} profiles"
        )


if __name__ == "__main__":
    main()
