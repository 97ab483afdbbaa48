"""Thinned, lowered and truncated dunes for training."""

import json

import numpy as np
import pandas as pd
import pytest

from foredune.io.config import ProfileSetConfig
from foredune.studies.dune.models.variants import (
    SURVEYED,
    VARIANTS,
    ProfileCatalog,
    assign_variants,
)
from foredune.studies.dune.steps.profiles import describe_profiles


@pytest.fixture(scope="module")
def catalog(tmp_path_factory):
    """One synthetic dune: toe at x = 50 m and z = 3 m, and a top 60 m wide at z = 9 m."""
    directory = tmp_path_factory.mktemp("variants")
    survey, tides, table, excluded, grids = (
        directory / name for name in ("survey.csv", "tides.json", "a.csv", "b.csv", "grids.nc")
    )
    x = np.arange(-300.0, 151)
    z = np.interp(x, [-300, 0, 50, 62, 122, 150], [-6, 0, 3, 9, 9, 3])
    pd.DataFrame({"profile_id": "dune", "x": x, "z": z}).to_csv(survey, index=False)
    tides.write_text(json.dumps({"sea": {"mhw_m": 1.0, "mean_level_m": 0.0}}))
    profile_set = ProfileSetConfig(file=str(survey), units="m", station="sea", d50_mm=0.25)
    describe_profiles({"coast": profile_set}, tides, table, excluded, grids)
    return ProfileCatalog(table, grids)


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_variant_has_less_dune_behind_the_same_beach(catalog, variant):
    surveyed, modified = (catalog.get_row("dune", name) for name in (SURVEYED, variant))
    assert modified["dune_volume_m3_per_m"] < 0.75 * surveyed["dune_volume_m3_per_m"]
    assert modified["beach_width_m"] == pytest.approx(surveyed["beach_width_m"], abs=1)
    crest_z = np.max(catalog.get_grid("dune", variant)[1])
    expected = {"lowered-1": 3 + 0.7 * 6, "lowered-2": 3 + 0.4 * 6}.get(variant, 9)
    assert crest_z == pytest.approx(expected, abs=0.1)


def test_variants_replace_the_requested_fraction_independently_of_other_pairs(catalog):
    pairs = pd.DataFrame({"profile_id": "dune", "storm": [f"s{index}" for index in range(2000)]})
    storms = pairs[100:].assign(hs_m=np.linspace(2, 8, 1900), tp_s=10.0)
    variants = assign_variants(pairs, catalog.surveyed.table, storms, 0.3).variant
    assert set(variants[:100]) == {SURVEYED}
    assert set(variants) == {SURVEYED, *VARIANTS}
    assert (variants[100:] != SURVEYED).mean() == pytest.approx(0.3, abs=0.03)
    subset = assign_variants(pairs[::7], catalog.surveyed.table, storms, 0.3).variant
    assert subset.equals(variants[::7])
    renamed = [table.assign(profile_id="new") for table in (pairs, catalog.surveyed.table, storms)]
    assert assign_variants(*renamed, 0.3).variant.equals(variants)
