"""Predictions from measured series, beside direct runs of those series.

The twelve storms with the highest surge stand in for forecasts, on the validation lines. With the
argument `calibration` it uses the calibration lines, on which the widening was chosen.
"""

import os
import sys
from pathlib import Path

import pandas as pd
import xarray as xr

from foredune.api import load_model
from foredune.coastal.skill import compute_scores
from foredune.coastal.storms.equivalent import to_hydrograph
from foredune.config.loader import CONFIG_PATH, load_config
from foredune.io.profiles.reader import read_survey
from foredune.io.result_tables import read_result_table
from foredune.studies.dune.models.predict import (
    describe_survey,
    fit_forecast_storms,
    predict_impacts,
)
from foredune.studies.dune.models.surrogate import BOUNDS
from foredune.studies.dune.rerun import rerun_cases

STORMS = 12
AROUND_THE_PEAK = pd.Timedelta(hours=30)


def main() -> None:
    os.chdir(Path(__file__).parent)
    config, model = load_config(CONFIG_PATH), load_model("results/dune/model")
    record, series = xr.load_dataset("work/dune/records.nc").to_dataframe().set_index("time"), {}
    for event in (
        read_result_table(Path("results/dune/tables/observed_storms.csv"))
        .nlargest(STORMS, "residual_m")
        .itertuples()
    ):
        peak = record.surge_m[event.start : event.end].idxmax()
        window = record[peak - AROUND_THE_PEAK : peak + AROUND_THE_PEAK]
        series[f"{peak:%Y-%m-%d}"] = window.set_axis(
            (window.index - window.index[0]) / pd.Timedelta(hours=1)
        )

    roles = read_result_table(Path("results/dune/tables/candidate_profiles.csv"))
    roles = roles[roles.role == (sys.argv[1] if sys.argv[1:] else "validation")]
    surveyed = [
        profile for profile_set in config.profiles.values() for profile in read_survey(profile_set)
    ]
    latest = {
        profile.line: profile for profile in surveyed if profile.name in set(roles.profile_id)
    }
    described = describe_survey(list(latest.values()), model.site)
    cases = predict_impacts(
        model.surrogate, described, fit_forecast_storms(series, model.site, 0), model.site
    )
    hydrographs = {name: to_hydrograph(member, 0) for name, member in series.items()}
    pairs, engine = set(zip(cases.profile_id, cases.storm, strict=True)), config.get_engine("dune")
    engine_results = rerun_cases(
        pairs, described, hydrographs, model.site, engine, config.dune.case, config.seed
    )
    paired = cases.merge(
        engine_results.query("failure == ''"), on=["profile_id", "storm"], suffixes=("", "_run")
    )
    regime_accuracy = (paired.regime.astype(str) == paired.regime_run).mean()
    print(f"{len(paired)} cases; regime right in {regime_accuracy:.0%}")
    for measure, (lower, upper) in BOUNDS.items():
        run = paired[f"{measure}_run"]
        scores = compute_scores(paired[measure].to_numpy(float), run.to_numpy())
        coverage = run.between(paired[lower], paired[upper]).mean()
        rounded = pd.Series(scores).round(2).to_dict()
        interval = f"inside {coverage:.0%}, mean width {(paired[upper] - paired[lower]).mean():.2f}"
        print(f"{measure}: mean {run.mean():.2f}, {rounded}, {interval}")


if __name__ == "__main__":
    main()
