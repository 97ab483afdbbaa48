"""Comparison of surfbeat with real XBeach output."""

import shutil

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from foredune.cli.solve import solve_cases
from foredune.coastal.impact_measures import compute_dune_erosion_volume


def solve(source, directory):
    shutil.copytree(source, directory / source.name, copy_function=shutil.copyfile)
    (directory / source.name).chmod(0o755)
    solve_cases([directory / source.name], seed=0, cores=1, force=False)
    return xr.load_dataset(directory / source.name / "xboutput.nc").squeeze()


def compute_erosion_volumes(reference_data_directory, name, directory):
    source = reference_data_directory / "xbeach/cases" / name
    level = pd.read_csv(
        reference_data_directory / "xbeach/index.csv", index_col="case"
    ).max_level_m[name]
    runs = solve(source, directory), xr.load_dataset(source / "reference.nc").squeeze()
    return np.array(
        [compute_dune_erosion_volume(r.globalx.values, *r.zb.values[[0, -1]], level) for r in runs]
    )


@pytest.mark.parametrize("name", ["s002", "s017", "s036", "r000", "r010", "r019"])
def test_mean_waves_and_flow(reference_data_directory, tmp_path, name):
    source = reference_data_directory / "xbeach/cases" / name
    reference = xr.load_dataset(source / "reference.nc").squeeze()
    actual = solve(source, tmp_path).sel(meantime=reference.meantime)
    wet = (reference.zs_mean.min("meantime") - reference.zb.max("globaltime") > 0.5).values

    def select_wet_values(variable):
        return (run[variable].values[:, wet] for run in (actual, reference))

    def compute_relative_rmse(actual, expected):
        return np.sqrt(np.mean((actual - expected) ** 2) / np.mean(expected**2))

    assert compute_relative_rmse(*select_wet_values("H_mean")) < 0.03
    assert (
        compute_relative_rmse(*(level - level[:, :1] for level in select_wet_values("zs_mean")))
        < 0.1
    )
    assert compute_relative_rmse(*map(np.sqrt, select_wet_values("zs_var"))) < 0.1
    assert compute_relative_rmse(*select_wet_values("ue_mean")) < 0.1


@pytest.fixture(scope="module")
def base_volumes(reference_data_directory, tmp_path_factory):
    return compute_erosion_volumes(
        reference_data_directory, "p000", tmp_path_factory.mktemp("base")
    )


@pytest.mark.parametrize("case_index", range(1, 12))
def test_each_keyword_changes_erosion_as_in_xbeach(
    reference_data_directory, tmp_path, base_volumes, case_index
):
    actual, expected = (
        compute_erosion_volumes(reference_data_directory, f"p{case_index:03}", tmp_path)
        / base_volumes
        - 1
    )
    # Rounding alone moves a volume by a percent or two, since the swash is chaotic.
    assert actual == pytest.approx(expected, rel=0.15, abs=0.03)


@pytest.mark.parametrize("name", ["barred_beach", "duros_7000308"])
def test_third_party_cases_run_unchanged(reference_data_directory, tmp_path, name):
    result = solve(reference_data_directory / "xbeach/third_party" / name, tmp_path)
    change = (result.zb[-1] - result.zb[0]).values
    widths = np.gradient(result.globalx.values)
    assert np.abs(change).max() > 0.05
    assert abs(change @ widths) < 0.1 * (np.abs(change) @ widths)
    if name == "barred_beach":
        assert result.point_H.shape == (172801, 2)
        assert result.point_H[1000:, 0].mean() == pytest.approx(0.5 / np.sqrt(2), rel=0.03)
