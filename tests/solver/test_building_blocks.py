import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import brentq

from foredune.solvers import jit
from foredune.solvers.bound_waves import compute_bound_discharge
from foredune.solvers.linear_waves import solve_dispersion
from foredune.solvers.sediment import compute_fall_velocity, compute_reduced_gravity
from foredune.solvers.stream_function import compute_bed_velocity_harmonics, compute_relative_depth
from foredune.solvers.surfbeat.boundary import (
    SeaState,
    SynthesisConfig,
    synthesise_boundary_segments,
)
from foredune.solvers.vector_math import power
from foredune.solvers.wave_shape import build_wave_shape_table, get_table_index

f32 = np.float32


@given(st.floats(1e-6, 1e3), st.floats(-2.5, 2.5))
def test_power_matches_numpy(x, exponent):
    assert power(f32(x), f32(exponent)) == pytest.approx(x**exponent, rel=1e-4)


@given(st.floats(2, 25), st.floats(0.005, 200))
def test_dispersion_matches_the_exact_relation(period, depth):
    omega = 2 * np.pi / period
    k = brentq(lambda k: 9.81 * k * np.tanh(k * depth) - omega**2, 1e-6, 100)
    speed, ratio, per_sinh_squared = solve_dispersion(f32(omega), f32(depth))
    kh = min(k * depth, 100)
    assert speed == pytest.approx(omega / k, rel=2e-4)
    assert ratio == pytest.approx(0.5 + kh / np.sinh(2 * kh), abs=1e-3)
    assert per_sinh_squared == pytest.approx(np.sinh(kh) ** -2, rel=2e-3, abs=2e-4)


def test_low_stream_function_waves_are_stokes_waves():
    period, height = np.array([7.0, 10.0]), 0.01
    k, omega = compute_relative_depth(period), 2 * np.pi / period
    first, second = compute_bed_velocity_harmonics(np.full((1, 2), height), period)[0, :, :2].T
    assert first == pytest.approx(height / 2 * omega / np.sinh(k), rel=1e-3)
    assert second == pytest.approx(3 / 16 * height**2 * omega * k / np.sinh(k) ** 4, rel=0.01)


@pytest.mark.parametrize("model", ["stream_function", "ruessink"])
def test_waves_turn_from_sine_to_skewed_to_pitched_forward(model):
    shape = build_wave_shape_table(model)
    deep, shoaling, surf = (
        (shape.skewness.flat[entry], shape.asymmetry.flat[entry])
        for entry in (
            get_table_index(f32(h), f32(t**2)) for h, t in ((0.02, 5), (0.25, 13), (0.6, 45))
        )
    )
    assert deep == pytest.approx((0, 0), abs=0.02)
    assert shoaling[0] > 0.3 > -shoaling[1]
    assert -surf[1] > 2 * surf[0] > 0


def test_bound_wave_of_a_narrow_pair_is_that_of_longuet_higgins_and_stewart():
    depth, omega, amplitudes = 20.0, np.array([0.7, 0.705]), np.array([1.0, 0.5], complex)
    speed, ratio, _ = solve_dispersion(f32(omega.mean()), f32(depth))
    group = speed * ratio
    level = -9.81 * 0.5 * (2 * ratio - 0.5) / (9.81 * depth - group**2)
    discharge = compute_bound_discharge(omega, np.zeros(2), amplitudes, depth, 1.0)
    assert discharge[1] == pytest.approx(group * level, rel=0.02)


def test_groups_have_the_spectral_energy_and_an_anticorrelated_bound_wave():
    [segment] = synthesise_boundary_segments(
        [SeaState(4, 10, 0, 3.3, 500, 3600)], 20, SynthesisConfig(ramp=0), 3
    )
    assert segment.energy.mean() == pytest.approx(9.81, rel=1e-6)
    assert segment.energy.std() == pytest.approx(0.3 * 9.81, rel=0.2)
    assert segment.period == pytest.approx(10 / 1.1, rel=0.02)
    assert np.corrcoef(segment.energy, segment.long_wave_discharge)[0, 1] < -0.8


def test_fall_velocity_of_beach_sand():
    reduced_gravity = compute_reduced_gravity(2650, 1000)
    assert compute_fall_velocity(2e-4, reduced_gravity) == pytest.approx(0.025, rel=0.1)
    assert compute_fall_velocity(5e-5, reduced_gravity) == pytest.approx(
        reduced_gravity * 5e-5**2 / 18e-6, rel=0.05
    )


def test_the_cache_directory_depends_on_the_cpu_type(monkeypatch):
    here = jit.get_cache_directory()
    monkeypatch.setattr(jit.llvm, "get_host_cpu_name", lambda: "another")
    assert jit.get_cache_directory() != here
