import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import j0, j1

from foredune.coastal.profiles import compute_volume_above
from foredune.solvers import UnstableError
from foredune.solvers.linear_waves import compute_wave_numbers
from foredune.solvers.surfbeat import NUMERICAL_VERSION
from foredune.solvers.surfbeat.boundary import (
    BoundarySegment,
    SeaState,
    SynthesisConfig,
    synthesise_boundary_segments,
)
from foredune.solvers.surfbeat.model import OutputRequest, simulate
from foredune.solvers.surfbeat.physics import Physics

STILL_WATER = np.zeros((2, 1))
FIXED_BED = Physics(morfac=0, transport=False, absorbing_back=False)
X = np.r_[np.arange(0, 300, 3.0), np.arange(300, 420, 1.0)]
DUNE = np.interp(X, [0, 20, 340, 355, 419], [-9, -9, 1, 8, 8])


def build_steady_boundary(height, period, end, angle=0.0, long_wave=lambda time: 0 * time):
    time = np.arange(end + 2.0)
    ramp = np.minimum(time / 200, 1)
    energy, sine = 9.81 * height**2 / 8 * ramp, np.sin(angle)
    return [
        BoundarySegment(end, period, height, sine, sine**2, 0, 1, energy, long_wave(time) * ramp)
    ]


def compute_final_statistics(x, bed, segments, physics, *fields):
    request = OutputRequest(fields, np.array([segments[-1].end - 600, segments[-1].end]))
    statistics = simulate(x, bed, segments, STILL_WATER, physics, statistics=request).statistics
    return [{kind: values[0] for kind, values in statistics[name].items()} for name in fields]


def synthesise_storm(duration=600, seed=1):
    return synthesise_boundary_segments(
        [SeaState(3.5, 10, 0, 3.3, 10, duration)], 9, SynthesisConfig(), seed
    )


def test_still_water_stays_still_around_an_island():
    x = np.cumsum(np.linspace(4, 1, 200))
    bed = np.interp(x, [0, 250, 300, 350, 500], [-8, -1, 1.5, -2, 2]) + 0.1 * np.sin(x / 9)
    request = OutputRequest(["velocity", "level"], np.array([500.0]))
    tide = np.array([[0], [0.37]])
    result = simulate(
        x, bed, build_steady_boundary(0, 10, 500), tide, Physics(morfac=10), snapshots=request
    )
    assert np.abs(result.snapshots["velocity"]).max() < 1e-4  # float32 rounding
    assert result.snapshots["level"][0, :-1] == pytest.approx(np.maximum(bed[:-1], 0.37), abs=1e-4)
    assert result.bed[:-1] == pytest.approx(bed[:-1], abs=1e-12)


@pytest.mark.parametrize("angle", [0, 0.6])
def test_shoaling_refraction_and_set_down_follow_linear_theory(angle):
    x = np.arange(0, 1300, 4.0)
    bed = np.interp(x, [0, 40, 1240, 1300], [-15, -15, 0.5, 2])
    height, surface = compute_final_statistics(
        x, bed, build_steady_boundary(0.8, 9, 2400, angle), FIXED_BED, "height", "surface"
    )
    unbroken, omega = bed < -3, 2 * np.pi / 9
    depth = -bed[unbroken]
    k = np.array([compute_wave_numbers(np.array([omega]), h)[0] for h in depth])
    flux_speed = omega / k * (0.5 + k * depth / np.sinh(2 * k * depth))
    flux_speed *= np.sqrt(1 - (np.sin(angle) * k[0] / k) ** 2)
    expected = 0.8 * np.sqrt(flux_speed[0] / flux_speed)
    assert height["mean"][unbroken] == pytest.approx(expected, rel=0.005)
    set_down = -(expected**2) * k / (8 * np.sinh(2 * k * depth))
    assert surface["mean"][unbroken] == pytest.approx(set_down - set_down[0], abs=5e-4)


def test_set_up_of_saturated_breakers_follows_longuet_higgins_and_stewart():
    x, index = np.arange(0, 420, 1.0), 0.6
    bed = np.interp(x, [0, 20, 420], [-6, -6, 2])
    physics = FIXED_BED._replace(dissipation_factor=0, roller=False, max_height_over_depth=index)
    [surface] = compute_final_statistics(
        x, bed, build_steady_boundary(1.2, 20, 2000), physics, "surface"
    )
    surf = (bed > -1.6) & (bed < -0.2)
    slope = np.polyfit(x[surf], surface["mean"][surf], 1)[0]
    assert slope == pytest.approx(0.02 / (1 + 8 / (3 * index**2)), rel=0.02)


def test_long_wave_on_a_slope_stands_as_a_bessel_function():
    depth, slope, period, amplitude = 5.0, 0.04, 40.0, 0.005
    x = np.arange(-300, 10, 0.5)
    bed, omega = np.maximum(slope * x, -depth), 2 * np.pi / period

    def compute_discharge(time):
        return amplitude * np.sqrt(9.81 * depth) * np.sin(omega * time)

    physics = FIXED_BED._replace(friction_factor=0, tide_memory_periods=np.inf, dry_depth=1e-3)
    [surface] = compute_final_statistics(
        x, bed, build_steady_boundary(0, 200, 1600, long_wave=compute_discharge), physics, "surface"
    )
    on_slope = (bed > -depth) & (x < -3)
    foot = 2 * omega * np.sqrt(depth / 9.81) / slope
    shape = np.abs(j0(2 * omega * np.sqrt(-x[on_slope] / 9.81 / slope)))
    expected = 2 * amplitude * shape / np.hypot(j0(foot), j1(foot))  # Keller and Keller (1964)
    assert np.sqrt(2 * surface["var"][on_slope]) == pytest.approx(
        expected, abs=0.04 * expected.max()
    )


def test_longshore_current_balances_the_roller_force_and_mirrors():
    x = np.arange(0, 520, 2.0)
    bed, angle = np.interp(x, [0, 20, 520], [-8, -8, 2]), 0.3
    fields = "longshore_eulerian", "drag", "roller_dissipation"
    (current, drag, dissipation), (mirrored, _, _) = (
        compute_final_statistics(
            x, bed, build_steady_boundary(1.5, 8, 3000, sign * angle), FIXED_BED, *fields
        )
        for sign in (1, -1)
    )
    omega, surf = 2 * np.pi / 8, (bed > -2.5) & (bed < -0.7)
    force = (
        dissipation["mean"]
        * np.sin(angle)
        * compute_wave_numbers(np.array([omega]), 8.0)[0]
        / omega
    )
    assert (current["mean"] * drag["mean"])[surf].sum() == pytest.approx(
        force[surf].sum(), rel=0.05
    )
    assert mirrored["mean"] == pytest.approx(-current["mean"], abs=1e-4)


@settings(max_examples=25)
@given(st.integers(0, 10**6), st.floats(1.5, 9), st.floats(0, 3.5), st.sampled_from([1, 5, 20]))
def test_any_storm_conserves_water_and_sediment_with_bounded_velocity(seed, crest, surge, morfac):
    rng = np.random.default_rng(seed)
    bed = np.interp(
        X, [0, 20, 310, 340, 355, 380, 419], [-9, -9, rng.uniform(-3, 1), 1.5, crest, 1, 1]
    )
    bed[10:] += rng.normal(0, 0.05, X.size - 10)
    sea = SeaState(rng.uniform(1, 5), rng.uniform(7, 16), rng.uniform(-0.5, 0.5), 3.3, 10, 500)
    closed = bool(seed % 2)
    result = simulate(
        X,
        bed,
        synthesise_boundary_segments([sea], 9 + surge, SynthesisConfig(), seed),
        np.array([[0], [surge]]),
        Physics(morfac=morfac, absorbing_back=not closed),
        statistics=OutputRequest(["velocity"], np.array([0.0, 500])),
    )
    assert abs(result.water_error_m) < 1e-4
    assert abs(result.sediment_error_m) < 1e-7
    speed = result.statistics["velocity"]
    assert max(speed["max"].max(), -speed["min"].min()) < 10


def test_sediment_eroded_from_the_dune_is_deposited_on_the_beach():
    result = simulate(X, DUNE, synthesise_storm(), np.array([[0], [1.5]]), Physics(morfac=10))
    change = (result.bed - DUNE) * np.gradient(X)
    assert change[DUNE > 2].sum() < -10
    assert abs(change.sum()) < 0.02 * np.abs(change).sum()


def test_a_dry_scarp_avalanches_to_the_critical_slope():
    bed = np.where(X > 380, 9.0, np.minimum(DUNE, 1))
    result = simulate(
        X, bed, build_steady_boundary(0, 5, 600), STILL_WATER, Physics(morfac=5, dry_slope=0.7)
    )
    assert np.diff(result.bed)[X[1:] > 340].max() == pytest.approx(0.7, abs=0.005)
    assert (result.bed - bed) @ np.gradient(X) == pytest.approx(0, abs=1e-4)


def test_a_hard_layer_is_exposed_but_never_eroded():
    tide = np.array([[0], [1.5]])
    result = simulate(X, DUNE, synthesise_storm(), tide, Physics(morfac=10), hard_bed=DUNE - 0.3)
    assert (result.bed - DUNE).min() == pytest.approx(-0.3, abs=1e-5)


def test_the_result_depends_on_the_seed_but_not_on_the_output_request():
    def simulate_bed(seed, **outputs):
        return simulate(
            X, DUNE, synthesise_storm(200, seed), STILL_WATER, Physics(morfac=10), **outputs
        ).bed

    frequent_output = OutputRequest(["surface"], np.arange(0, 200, 0.7))
    assert np.array_equal(
        simulate_bed(1), simulate_bed(1, snapshots=frequent_output, statistics=frequent_output)
    )
    assert not np.array_equal(simulate_bed(1), simulate_bed(2))


def test_an_unstable_run_gives_an_error_and_no_bed():
    with pytest.raises(UnstableError):
        simulate(X, DUNE, synthesise_storm(), STILL_WATER, Physics(courant=4))


def test_results_match_the_numerical_version():
    """If this fails, stored runs no longer match the solver: raise the version with the values."""
    bed = simulate(X, DUNE, synthesise_storm(300), np.array([[0], [1.5]]), Physics(morfac=5)).bed
    eroded_volumes = [
        compute_volume_above(X, DUNE, level) - compute_volume_above(X, bed, level)
        for level in (1.5, 4)
    ]
    assert (NUMERICAL_VERSION, eroded_volumes) == (2, pytest.approx([4.679, 1.281], rel=2e-3))
