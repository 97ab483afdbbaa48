import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from foredune.coastal import impact_measures
from foredune.coastal.domain import build_model_grid
from foredune.coastal.profiles import UnusableProfileError, compute_volume_above, find_landmarks
from foredune.coastal.skill import compute_scores
from foredune.io.profiles.reader import Profile
from foredune.studies.dune.feature_names import FEATURES
from foredune.studies.dune.models.features import describe_profile
from foredune.studies.dune.models.shape import LEVELS_M

X = np.arange(-400.0, 121)
Z = np.interp(X, [-400, -100, 0, 50, 70, 80, 110, 120], [-6, -2, 1, 3, 11, 11, 5, 5])
LANDMARKS = find_landmarks(X, Z, mhw=1)


def test_features_of_a_piecewise_linear_profile_match_analytical_values():
    description = describe_profile(Profile("a", "a", X, Z), mhw=1, mean_level=0.2)
    assert description.landmarks == pytest.approx((0, 50, 3, 70, 11, 110))
    assert list(description.features)[:10] == FEATURES
    dune_volume = 80 + 80 + 150 + 20 + 10  # face, top, back, hinterland, and the assumed fall
    expected = [50, 50, 0.04, 0.03, 7 / 400, 2, 10, dune_volume, 0.4, 0.8, 40, 20, 110, 2]
    assert list(description.features.values()) == pytest.approx(expected)


@given(st.floats(-5000, 5000), st.booleans(), st.floats(-2, 2))
def test_features_do_not_depend_on_origin_direction_or_datum(shift, reverse, datum):
    x, z = (-X[::-1], Z[::-1]) if reverse else (X, Z)
    moved = describe_profile(Profile("a", "a", x + shift, z + datum), 1 + datum, datum)
    assert moved.features == pytest.approx(describe_profile(Profile("a", "a", X, Z), 1, 0).features)


@given(st.integers(0, 10**6), st.floats(0, 1.5))
def test_any_rough_profile_gets_ordered_landmarks_and_a_smooth_grid(seed, roughness):
    rng = np.random.default_rng(seed)
    z = Z * rng.uniform(0.7, 2) + rng.normal(0, roughness, Z.size)
    description = describe_profile(Profile("a", "a", X, z, "landward"), 1, 0)
    landmarks = description.landmarks
    assert landmarks.shoreline_x_m <= landmarks.toe_x_m < landmarks.crest_x_m <= landmarks.heel_x_m
    assert np.isfinite(list(description.features.values())).all()
    x, bed = build_model_grid(description.x, description.z, 0)
    spacing = np.diff(x)
    assert (bed[0], bed[-1]) == (-30, pytest.approx(min(landmarks.toe_z_m, z[-1])))
    assert np.abs(np.diff(np.log(spacing))).max() < np.log(1.1) + 1e-9
    assert x[-1] - description.x[-1] == pytest.approx(1000, abs=20)
    assert spacing[
        (x[:-1] > landmarks.shoreline_x_m) & (x[1:] <= description.x[-1])
    ] == pytest.approx(1)


def test_the_foredune_is_chosen_over_a_berm_and_a_higher_ridge_behind():
    z = np.interp(
        X, [-400, -60, -40, -30, 0, 15, 40, 90, 120], [-6, 0, 2.8, 2.1, 2.6, 8, 4, 14, 12]
    )
    assert find_landmarks(X, z, 1)[1:] == pytest.approx((0, 2.6, 15, 8, 40))


@pytest.mark.parametrize(
    ("z", "direction", "reason"),
    [
        (Z.clip(max=1.5), None, "stays below"),
        (Z.clip(min=-1), None, "does not reach"),
        (Z, "seaward", "dry at its seaward end"),
        (np.where(X > 115, -1, Z), None, "water at both ends"),
    ],
)
def test_unusable_profiles_raise_with_the_reason(z, direction, reason):
    with pytest.raises(UnusableProfileError, match=reason):
        describe_profile(Profile("a", "a", X, z, direction), 1, 0)


@given(st.lists(st.floats(-5, 5), min_size=2, max_size=12), st.floats(-5, 5))
def test_volume_equals_fine_quadrature(z, level):
    x = np.arange(len(z)) ** 1.3
    fine = np.linspace(0, x[-1], 40001)
    expected = np.trapezoid((np.interp(fine, x, z) - level).clip(0), fine)
    assert compute_volume_above(x, np.array(z), level) == pytest.approx(expected, abs=1e-3)


def test_erosion_of_a_retreating_face_and_of_a_submerged_dune():
    retreated = np.where(X < 75, np.minimum(Z, np.interp(X - 5, X, Z).clip(3)), Z)
    assert impact_measures.compute_dune_erosion_volume(X, Z, retreated, 7) == pytest.approx(5 * 4)
    assert impact_measures.compute_loss_above_toe(X, Z, retreated, LANDMARKS) == pytest.approx(
        5 * 8
    )
    assert impact_measures.compute_dune_erosion_volume(
        X, Z.astype("f4"), retreated.astype("f4"), 7
    ) == pytest.approx(20)
    assert np.isnan(impact_measures.compute_dune_erosion_volume(X, Z, Z * np.nan, 7))
    flattened = Z.clip(max=3)
    assert impact_measures.compute_dune_erosion_volume(X, Z, flattened, 12) == 0
    assert impact_measures.compute_loss_above_toe(X, Z, flattened, LANDMARKS) == pytest.approx(330)
    assert impact_measures.compute_dune_erosion_volume(X, Z, Z + 0.1, 7) == 0
    assert impact_measures.compute_dune_erosion_volume(X, Z, Z - 1e-4, 7) == 0


@pytest.mark.parametrize(
    ("max_level", "sustained_level", "regime"),
    [(2.5, 1, "swash"), (6, 4, "collision"), (11.5, 6, "overwash"), (13, 11.5, "inundation")],
)
def test_regimes(max_level, sustained_level, regime):
    assert (
        impact_measures.classify_regime(
            X, Z, (max_level - Z).clip(0), (sustained_level - Z).clip(0), LANDMARKS
        )
        == regime
    )


def test_scores_match_analytical_values():
    scores = compute_scores(np.array([2.0, 3, 4]), np.array([1.0, 2, 3]))
    assert scores == pytest.approx({"skill": -0.5, "rmse": 1, "bias": 1, "mielke": 4 / 7})
    assert compute_scores(np.array([3.0, 2, 1]), np.array([1.0, 2, 3]))["mielke"] == pytest.approx(
        0
    )
    assert compute_scores(np.array([1.0]), np.array([1.0]))["skill"] is None


def test_the_toe_lies_behind_a_berm_and_the_crest_before_a_far_building():
    z = np.interp(
        X + 400, [0, 100, 115, 160, 175, 190, 400, 405, 420], [-4, 0, 2.5, 2.5, 3.5, 2, 2, 20, 2]
    )
    landmarks = find_landmarks(X + 400, z, mhw=0.5)
    assert (landmarks.toe_x_m, landmarks.crest_x_m) == (160, 175)


def test_retreat_and_crest_lowering_match_analytical_values():
    shifted = np.minimum(Z, np.interp(X - 6, X, Z))
    assert impact_measures.compute_retreat(X, Z, shifted, LANDMARKS) == pytest.approx(6)
    assert impact_measures.compute_crest_lowering(X, Z, shifted, LANDMARKS) == 0
    assert (
        impact_measures.compute_retreat(X, Z, Z, LANDMARKS)
        == impact_measures.compute_retreat(X, Z, Z + 0.3, LANDMARKS)
        == 0
    )
    flattened = np.minimum(Z, 4)
    assert impact_measures.compute_retreat(X, Z, flattened, LANDMARKS) == pytest.approx(
        40
    )  # the whole width at 7 m
    assert impact_measures.compute_crest_lowering(X, Z, flattened, LANDMARKS) == pytest.approx(7)


@given(st.integers(0, 10**6), st.integers(80, 200))
def test_the_shape_tables_hold_the_volume_above_each_level(seed, level_index):
    z = Z + np.random.default_rng(seed).normal(0, 0.1, Z.size)
    description = describe_profile(Profile("a", "a", X, z), 1, 0)
    assert description.shape[3, level_index] == pytest.approx(
        compute_volume_above(description.x, description.z, 1 + LEVELS_M[level_index]), rel=0.01
    )
