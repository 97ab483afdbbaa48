"""Islands are rejected, and bars, berms, spits and washover deposits are not."""

from contextlib import nullcontext

import numpy as np
import pytest

from foredune.engines.existing import read_existing_run
from foredune.engines.xbeach.keywords import Keywords
from foredune.engines.xbeach.result import read_output
from foredune.ensemble.failures import RunError
from foredune.ensemble.plausibility import WaterLevelRange, validate_no_island, validate_profiles

X = np.arange(0, 700, 5.0)
BARRIER = np.interp(X, [0, 400, 450, 500, 520, 700], [-10, 0, 4, 0, -3, -3])
TIDE = WaterLevelRange(-0.5, 1.0)


def expect_island(is_island):
    return pytest.raises(RunError, match="offshore island") if is_island else nullcontext()


@pytest.mark.parametrize(
    ("span_m", "level_m", "is_island"),
    [
        pytest.param((250, 280), 2.0, True, id="island"),
        pytest.param((200, 430), 2.0, True, id="island with a filled lagoon"),
        pytest.param((310, 330), 0.8, False, id="intertidal bar"),
        pytest.param((330, 430), 2.0, False, id="berm"),
        pytest.param((560, 600), 2.0, False, id="washover deposit"),
    ],
)
@pytest.mark.parametrize("datum_m", [0, 170])
def test_profile(span_m, level_m, is_island, datum_m):
    final = np.where((span_m[0] <= X) & (span_m[1] >= X), np.maximum(BARRIER, level_m), BARRIER)
    water_levels = WaterLevelRange(*(np.array(TIDE) + datum_m))
    with expect_island(is_island):
        validate_profiles(np.array([BARRIER, final]) + datum_m, X * np.exp(2j), water_levels)


@pytest.mark.parametrize("is_island", [True, False])
def test_spit_is_an_island_only_if_detached(is_island):
    initial = np.tile(BARRIER[:90], (20, 1))
    final = initial.copy()
    final[5:15, 50:53] = 2
    if not is_island:
        final[5:7, 50:86] = 1.5
    positions = (X[:90] + 10j * np.arange(20)[:, None]) * np.exp(0.7j) + 5e5 + 5.8e6j
    with expect_island(is_island):
        validate_no_island(np.array([initial.ravel(), final.ravel()]), positions.ravel(), TIDE)


def test_recorded_runs_are_plausible(reference_data_directory):
    references = sorted((reference_data_directory / "xbeach/cases").glob("*/reference.nc"))
    for path in references:
        assert read_output(path, Keywords.read(path.with_name("params.txt"))).time.size > 1
    assert len(references) > 100
    for run in ("002", "128", "133"):  # the ensemble's highest deposits on a subtidal bed
        assert (
            read_existing_run(
                reference_data_directory / f"delft3d/ensemble/runs/{run}/trim-hump.nc"
            ).time.size
            > 1
        )
