import subprocess
import sys

import numpy as np
import pytest

from foredune.stats.mda import select_farthest_points
from foredune.studies.dune.models import intervals
from foredune.studies.dune.models.shape_networks import Estimate

PROGRAM = """
import numpy as np
from foredune.studies.dune.models.layers import evaluate_layers
from foredune.studies.dune.models.monotonicity import compute_weight_bounds
from foredune.studies.dune.models.networks import train_paper_members, train_shape_members
from foredune.studies.dune.config import PaperTrainingConfig, ShapeTrainingConfig
from foredune.studies.dune.models.shape_networks import OUTPUT_DIRECTIONS

rng = np.random.default_rng(0)
x = rng.uniform(-1, 1, (3, 600, 2)).astype("float32")
targets = {"regressor": x[..., 0] * x[..., 1], "classifier": 1.0 * (x[..., 0] > x[..., 1] ** 2)}
for (kind, y), activation in zip(targets.items(), ["relu", "tanh"]):
    settings = PaperTrainingConfig(max_epochs=200, patience=30, activation=activation)
    layers = train_paper_members((x[0], y[0]), (x[1], y[1]), (32, 32), kind, settings, 3, rng)
    outputs = evaluate_layers(layers, x[2], activation)[:, 0]
    errors = np.abs((outputs if kind == "regressor" else outputs > 0) - y[2]).mean(axis=1)
    print(errors.max(), outputs.std(axis=0).mean())

# Only the part between 0 and the limit of 1 is ever seen.
y = (2 * x[..., :1] + x[..., 1:] ** 2).clip(0, 1).repeat(4, axis=2)
data = x[0], np.hstack([y[0], np.ones_like(y[0]), y[0] > 0])
bounds = compute_weight_bounds([(1, 1), (0, 0)], (32, 32), OUTPUT_DIRECTIONS)
layers = train_shape_members(data, ShapeTrainingConfig(steps=1000), bounds, 3, rng)
for (kernel, _), (lower, upper) in zip(layers, bounds, strict=True):
    assert ((lower <= kernel) & (kernel <= upper)).all()
outputs = evaluate_layers(layers, x[2])[:, 0]
print(np.abs(outputs.clip(0, 1) - y[2, :, 0]).mean(axis=1).max(), outputs.std(axis=0).mean())
"""


def test_every_member_learns_a_known_function_and_numpy_evaluates_it():
    """In its own process, as in the workflow: a process that has loaded TensorFlow cannot fork."""
    process = subprocess.run(
        [sys.executable, "-c", PROGRAM], capture_output=True, text=True, check=True
    )
    errors, spreads = np.loadtxt(process.stdout.splitlines()[-3:], unpack=True)
    assert errors.size == 3
    assert (errors < 0.03).all()
    assert (spreads > 0).all()


def test_intervals_cover_90_percent_of_small_and_large_values_despite_biased_error_scales():
    def draw_cases(seed):
        rng = np.random.default_rng(seed)
        root = rng.uniform(3, 9, (1, 4000))
        truth = (root + rng.normal(0, np.where(root > 6, 0.6, 0.1))) ** 2
        return Estimate(root, *[np.full_like(root, value) for value in (99, 1, 0.02, 1, 99)]), truth

    estimate, truth = draw_cases(1)
    lower, upper = intervals.compute_bounds(estimate, intervals.calibrate(*draw_cases(0)))
    inside, large = (lower <= truth) & (truth <= upper), estimate.root > 6
    assert [inside[large].mean(), inside[~large].mean()] == pytest.approx([0.9, 0.9], abs=0.025)


def test_a_round_selects_distinct_points_where_the_ensemble_spread_is_large():
    points = np.linspace(0, 1, 101)[:, None]
    selected = select_farthest_points(
        points, points[[0, 100]], 6, np.where(points[:, 0] > 0.5, 1, 1e-3)
    )
    assert min(selected) > 50
    assert np.diff(np.sort([*selected, 100])).min() >= 5
