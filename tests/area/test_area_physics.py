import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.interpolate import RegularGridInterpolator

from foredune.engines.parameters import KROON_PARAMETERS
from foredune.solvers.area import NUMERICAL_VERSION
from foredune.solvers.area.model import AreaSolver
from foredune.solvers.area.physics import POROSITY, Physics, WaveCondition
from foredune.solvers.area.state import get_padded_field
from foredune.solvers.linear_waves import compute_wave_numbers

G, DAY, SLOPE, D50 = 9.81, 86400, 1 / 50, 250e-6
DEFAULT_PHYSICS = Physics(65, 1, 1, 0.7, 0.8, 1, 0.1, 1, 1, 1, 1, D50, 1, 1, 1.5, 0.5)


def make_waves(hs=1.5, degrees=0, days=0, spread=20, level=0, period=8):
    return WaveCondition(days * DAY, hs, period, np.radians(degrees), np.radians(spread), level)


def compute_cell_centres(length, size):
    return np.arange(size / 2, length, size)


def solve_plane_beach(condition, dx=10, physics=DEFAULT_PHYSICS):
    """Return a function from a field name to its steady values along one wet transect."""
    bed = np.tile(SLOPE * compute_cell_centres(600, dx)[:, None] - 10, 4)
    solver = AreaSolver(bed, dx, np.full(4, 50.0), physics, tolerance=0.01)
    solver.solve_steady_state(condition, iterations=4)
    return lambda name: solver.get_field(name)[solver.get_field("wet")[:, 2] > 0, 2].astype(float)


def create_hump(dx=25, dy=50, protrusion=150, physics=DEFAULT_PHYSICS, middle=1200, **options):
    x, y = compute_cell_centres(700, dx)[:, None], compute_cell_centres(2400, dy)
    shift = protrusion * np.exp(-0.5 * ((y - middle) / 250) ** 2) * np.minimum(x / 300, 1)
    return AreaSolver(SLOPE * (x + shift - 550), dx, np.full(y.size, dy), physics, **options)


def compute_bed_change(solver, *conditions):
    before = solver.bed
    solver.advance_bed(conditions)
    return solver.bed - before


def test_still_water_stays_still():
    solver = create_hump()
    bed_change = compute_bed_change(
        solver, *(make_waves(0, days=30, level=level) for level in (0, 1, -1))
    )
    assert not bed_change.any()
    for name in ("u", "v", "head"):
        assert np.abs(solver.get_field(name)).max() < 1e-5


def test_a_lagoon_current_decays_without_changing_the_bed():
    x, y = compute_cell_centres(1200, 35)[:, None], compute_cell_centres(1400, 35)
    radius = np.hypot((x - 950) / 150, (y - 700) / 350)
    bed = np.where(radius < 1, 8 * radius**2 - 5, np.minimum(SLOPE * (x - 500), 3))
    solver = AreaSolver(
        bed, 35, np.full(y.size, 35.0), DEFAULT_PHYSICS._replace(chezy=80, viscosity=0.1)
    )
    solver.solve_steady_state(make_waves(2, 30), iterations=1)
    for name, speed in (("u", (y - 700) / 700), ("v", (950 - x) / 150)):
        get_padded_field(solver._state, name)[1:-1, 1:-1] += np.float32((radius < 0.7) * speed)
    bed_change = compute_bed_change(solver, make_waves(2, 30, 1))
    assert np.abs(bed_change[radius >= 1]).max() > 0.1
    assert np.abs(solver.get_field("v")[radius < 1]).max() < 0.01
    assert np.abs(bed_change[radius < 1]).max() < 0.001


@settings(max_examples=12)
@given(
    st.lists(st.floats(0, 1), min_size=16, max_size=16),
    st.floats(0.5, 4),
    st.floats(-80, 80),
    st.floats(-1.5, 3.5),
)
def test_bed_volume_change_equals_the_boundary_inflow(fractions, hs, degrees, level):
    ranges = zip(fractions, KROON_PARAMETERS.values(), strict=True)
    physics = Physics._make(p.low + fraction * (p.high - p.low) for fraction, p in ranges)
    solver = create_hump(physics=physics, middle=500)
    bed_change = compute_bed_change(
        solver, make_waves(hs, degrees, 0.5, level=level), make_waves(2, 30, 0.5)
    )
    assert np.abs(bed_change).sum() * 25 * 50 > 100
    assert bed_change.sum() * 25 * 50 == pytest.approx(solver.sediment_inflow_m3, abs=0.01)


@pytest.mark.parametrize("degrees", [10, 30, -55])
def test_snell_and_shoaling(degrees):
    profile = solve_plane_beach(make_waves(0.2, degrees, spread=5))
    depth = profile("depth")
    wave_number = np.array([compute_wave_numbers(np.array([2 * np.pi / 8]), h)[0] for h in depth])
    expected = np.arcsin(np.sin(np.radians(degrees)) * wave_number[0] / wave_number)
    actual = np.arctan2(profile("sine"), profile("cosine"))
    unbroken = depth > 1
    assert np.degrees(np.abs(actual - expected)[unbroken]).max() < 1
    group = (1 + 2 * wave_number * depth / np.sinh(2 * wave_number * depth)) / wave_number
    flux = (profile("energy") * group * np.cos(expected))[unbroken]
    np.testing.assert_allclose(flux, flux[0], rtol=0.04)


def test_longshore_current_and_set_up_balance_the_radiation_stress():
    profile = solve_plane_beach(make_waves(1.5, 20, spread=5), dx=5)
    energy, depth, current = profile("energy"), profile("depth"), profile("current_y")
    ratio, cosine, sine = (
        profile("group_speed") / profile("speed"),
        profile("cosine"),
        profile("sine"),
    )
    stirred = np.sqrt((1.16 * profile("orbital")) ** 2 + current**2 + profile("current_x") ** 2)
    friction = G / DEFAULT_PHYSICS.chezy**2 * stirred * current
    assert friction.sum() * 5 == pytest.approx((energy * ratio * cosine * sine)[0], rel=0.05)
    stress = energy * (ratio * (1 + cosine**2) - 0.5) + 2 * profile("roller") * cosine**2
    rise = -np.cumsum(np.diff(stress) / (G * (depth[1:] + depth[:-1]) / 2))
    level = profile("head") - profile("set_down")
    assert level.min() < 0
    assert level[-1] - level[0] == pytest.approx(rise[-1], rel=0.2)


def test_the_longshore_current_is_that_of_longuet_higgins():
    """In a saturated surf zone the driving stress is 5/16 g gamma^2 h slope sin(angle)."""
    saturated = DEFAULT_PHYSICS._replace(
        gamma=1.2, gamma_max=0.3, viscosity=0, beta_rol=0.5, chezy=30
    )
    profile = solve_plane_beach(make_waves(2.5, 10, spread=5, period=14), dx=2.5, physics=saturated)
    depth, current = profile("depth"), profile("current_y")
    driving_stress = 5 / 16 * G * 0.3**2 * depth * -np.gradient(depth, 2.5)
    eddy = depth * np.abs(driving_stress * np.sqrt(G * depth)) ** (1 / 3)
    mixing = np.gradient(depth * eddy * np.gradient(current, 2.5), 2.5)
    orbital = 1.16 * 0.3 * np.sqrt(G * depth / 8)
    drag = G / 30**2 * np.sqrt(orbital**2 + current**2 + profile("current_x") ** 2)
    inside = (depth > 1) & (depth < 3)
    expected = (driving_stress * profile("sine") + mixing) / drag
    np.testing.assert_allclose(current[inside], expected[inside], rtol=0.15)


def compute_longshore_transport(profile, dx=10):
    return profile("flux_y").sum() * dx / (1 - POROSITY)


@pytest.mark.parametrize(("hs", "degrees"), [(1, 30), (1.5, 15), (2.5, 20)])
def test_longshore_transport_is_of_the_order_of_cerc_and_kamphuis(hs, degrees):
    profile = solve_plane_beach(make_waves(hs, degrees))
    breaker_index = np.argmax(
        profile("roller_dissipation") > 0.2 * profile("roller_dissipation").max()
    )
    height, depth = (
        np.sqrt(16 * profile("energy")[breaker_index] / G),
        profile("depth")[breaker_index],
    )
    sin_double_angle = np.sin(
        2 * np.arctan2(profile("sine")[breaker_index], profile("cosine")[breaker_index])
    )
    cerc = (
        0.39
        * height**2
        * np.sqrt(G * depth)
        * sin_double_angle
        / (16 * 1625 / 1025 * (1 - POROSITY))
    )
    kamphuis = 2.27 * height**2 * 8**1.5 * SLOPE**0.75 * D50**-0.25 * sin_double_angle**0.6
    kamphuis /= 1625 * (1 - POROSITY)
    transport = compute_longshore_transport(profile)
    print(f"{transport / kamphuis:.2f} of Kamphuis, {transport / cerc:.2f} of CERC")
    # The two differ by a factor of three or more themselves.
    assert kamphuis / 2 < transport < cerc


def test_longshore_transport_converges_with_the_cell_size():
    coarse, finer, finest = (
        compute_longshore_transport(solve_plane_beach(make_waves(1.5, 30), dx), dx)
        for dx in (25, 12.5, 5)
    )
    print(f"{coarse / finest:.2f} times the transport on the finest grid")
    assert abs(finer - finest) < abs(coarse - finest) / 2 < 0.2 * finest


@pytest.mark.parametrize(("turn", "incidence"), [(20, 25), (40, -25)])
def test_transport_is_similar_on_a_beach_oblique_to_the_grid(turn, incidence):
    def compute_transport(degrees):
        x, y, angle = (
            compute_cell_centres(2600, 25)[:, None],
            compute_cell_centres(2400, 35),
            np.radians(degrees),
        )
        inland = (x - 1500) * np.cos(angle) + (y - 1200) * np.sin(angle)
        solver = AreaSolver(
            np.maximum(SLOPE * inland, -6), 25, np.full(y.size, 35), DEFAULT_PHYSICS, tolerance=0.1
        )
        solver.solve_steady_state(make_waves(1.5, degrees + incidence, spread=12), iterations=3)
        return solver.get_field("flux_y")[:, 30:40].sum()

    ratio = compute_transport(turn) / compute_transport(0)
    print(f"{ratio:.2f} of the transport along the grid")
    assert ratio == pytest.approx(1, abs=0.35)


def test_a_small_hump_spreads_as_pelnard_considere_predicts():
    """Its variance grows at 2 (dQ / d angle) / (active height), with Q from a straight beach."""
    # The theory holds for a hump that is long against the distance in which a current adapts.
    x, y, width, size = (
        compute_cell_centres(700, 25)[:, None],
        compute_cell_centres(24_000, 400) - 12_000,
        2400,
        100,
    )
    shape = np.exp(-0.5 * (y / width) ** 2)
    straight, bulging = (
        AreaSolver(SLOPE * (x + bulge * shape - 550), 25, np.full(y.size, 400), DEFAULT_PHYSICS)
        for bulge in (0, size)
    )

    def compute_excess_volume():
        return (bulging.bed - straight.bed).sum(0) * 25

    def compute_straight_transport(degrees):
        solver = AreaSolver(
            straight.bed[:, 28:32], 25, np.full(4, 400), DEFAULT_PHYSICS, tolerance=0.02
        )
        solver.solve_steady_state(make_waves(1.5, degrees), iterations=3)
        return compute_longshore_transport(lambda name: solver.get_field(name)[:, 2], 25)

    before, variance = compute_excess_volume(), width**2
    height = before.max() / (size * shape.max())
    for _ in range(10):  # the profile adjusts as well, and with it the diffusivity
        for half in range(2):
            for solver in (straight, bulging):
                solver.advance_bed(
                    [make_waves(1.5, degrees, 2.5) for degrees in (20, -20, -20, 20)]
                )
            if not half:
                diffusivity = (
                    (compute_straight_transport(23) - compute_straight_transport(17))
                    / np.radians(6)
                    / height
                )
        variance += 2 * diffusivity * 20 * DAY
    expected = height * size * width / np.sqrt(variance) * np.exp(-0.5 * y**2 / variance) - before
    actual = compute_excess_volume() - before
    ratio, correlation = (
        actual @ expected / (expected @ expected),
        np.corrcoef(actual, expected)[0, 1],
    )
    print(f"{ratio:.2f} of the predicted change, with a correlation of {correlation:.2f}")
    assert ratio == pytest.approx(1, abs=0.25)
    assert correlation > 0.9


def test_mirrored_waves_give_a_mirrored_bed():
    original, mirrored = (
        compute_bed_change(
            create_hump(middle=1200 + side * 300),
            make_waves(2, side * 35, 2),
            make_waves(1.2, side * -10, 2, level=0.7),
        )
        for side in (1, -1)
    )
    assert np.abs(original - mirrored).max() > 0.3
    assert np.abs(original - mirrored[:, ::-1]).max() < 0.001 * np.abs(original).max()


def compute_hump_erosion(dx=25, dy=40, **options):
    levels = [0, 0.6, -0.6, 0.3, -0.3, 0]
    conditions = [make_waves(2, 30 - 12 * n, 2, level=level) for n, level in enumerate(levels)]
    bed_change = compute_bed_change(create_hump(dx, dy, **options), *conditions)
    return -bed_change[:, np.abs(compute_cell_centres(2400, dy) - 1200) < 280].sum() * dx * dy


def test_halving_the_cells_or_the_step_changes_volumes_little():
    baseline = compute_hump_erosion()
    assert compute_hump_erosion(12.5, 20) == pytest.approx(baseline, rel=0.15)
    assert compute_hump_erosion(bed_step=0.5) == pytest.approx(baseline, rel=0.05)
    assert compute_hump_erosion(tolerance=0.05) == pytest.approx(baseline, rel=0.05)


def test_results_match_the_numerical_version():
    """If this fails after a change to the solver, raise the version and store the new figure."""
    assert (NUMERICAL_VERSION, compute_hump_erosion()) == (3, pytest.approx(83_750, rel=0.003))


@pytest.mark.parametrize("name", KROON_PARAMETERS)
def test_every_parameter_affects_the_bed(name):
    parameter = KROON_PARAMETERS[name]
    low, high = (
        compute_bed_change(
            create_hump(physics=DEFAULT_PHYSICS._replace(**{name: value})), make_waves(2, 25, 1)
        )
        for value in (parameter.low, parameter.high)
    )
    assert np.abs(high - low).max() > 0.002


# By their keywords. The docs explain why erosion goes the other way for the last two.
DELFT3D = {
    "Sus": "f_sus", "SedDia": "d50", "Gamdis": "gamma", "ThetSD": "theta_sd", "Alfaro": "alpha_rol",
    "Ccofu_Ccofv": "chezy", "FacDSS": "fac_dss", "Dicouv": "diffusivity", "SusW": "f_sus_w",
}  # fmt: skip


def test_large_effects_have_the_same_sign_as_in_delft3d(reference_data_directory):
    (path,) = (reference_data_directory / "delft3d/hump/output").glob("trim*.nc")
    run = xr.load_dataset(path, decode_times=False, decode_timedelta=False)
    positions = (run.XZ + 1j * run.YZ).values[1:-1, 1:-1]
    axes = np.abs(positions[:, 0] - positions[0, 0]), np.abs(positions[0] - positions[0, 0])
    cells = np.meshgrid(
        compute_cell_centres(axes[0][-1], 25), compute_cell_centres(axes[1][-1], 70), indexing="ij"
    )
    bed = RegularGridInterpolator(axes, -run.DPS.values[0, 1:-1, 1:-1])(tuple(cells))
    tide = 0.5 * np.sin(np.pi / 12 * (np.arange(10) + 2.5))
    conditions = [make_waves(1.5, 25, 0.5, 24, level, period=7) for level in tide]

    def compute_erosion(**values):
        physics = DEFAULT_PHYSICS._replace(**{"f_sus_w": 0.1, "f_bed_w": 0.1} | values)
        return (
            compute_bed_change(AreaSolver(bed, 25, np.full(bed.shape[1], 70), physics), *conditions)
            .clip(max=0)
            .sum()
        )

    table, base = (
        pd.read_csv(reference_data_directory / "delft3d/hump/volume_change.csv", index_col="run"),
        compute_erosion(),
    )
    delft3d_effects = (table.eroded_m3 / table.eroded_m3["base"] - 1).drop("MorFac")
    opposed = set()
    for keyword, effect in delft3d_effects[delft3d_effects.abs() > 0.1].items():
        actual = compute_erosion(**{DELFT3D[keyword]: table.value[keyword]}) / base - 1
        print(f"{DELFT3D[keyword]}: {effect:+.0%} in Delft3D, {actual:+.0%} here")
        if actual * effect < 0:
            opposed.add(DELFT3D[keyword])
    assert opposed <= {"diffusivity", "f_sus_w"}
