"""The saved surrogate: a JSON file and NumPy arrays, evaluated without TensorFlow."""

import zipfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NotRequired, TypedDict

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from foredune.coastal.impact_measures import NO_EROSION_M3_PER_M, REGIMES, STANDARD_MEASURES
from foredune.coastal.storms.equivalent import FROM_SERIES
from foredune.errors import UserError
from foredune.host import count_usable_cores
from foredune.io.files import read_json, require_format, write_atomically, write_json
from foredune.studies.dune.metrics import ForcingRecord
from foredune.studies.dune.models import intervals
from foredune.studies.dune.models.cases import Cases
from foredune.studies.dune.models.envelope import WaveHeightEnvelope
from foredune.studies.dune.models.guard import (
    COLLISION,
    GUARD_FLAGS,
    OVERWASH,
    Guard,
    GuardedPrediction,
    compute_margin,
)
from foredune.studies.dune.models.inputs import ShapeInputs
from foredune.studies.dune.models.layers import Layers
from foredune.studies.dune.models.paper_networks import PaperNetworks, Ranges, scale_inputs
from foredune.studies.dune.models.shape_networks import Estimate, ShapeNetworks
from foredune.studies.dune.models.training_range import RangeCheck, check_range, format_flags

FORMAT_VERSION = 2
BOUNDS = {measure.column: measure.bound_columns for measure in STANDARD_MEASURES}
# Unlike the losses, these do not depend on the toe, so they compare designs of one profile.
_REMAINING_COLUMNS = ["remaining_volume_m3_per_m", "remaining_crest_height_m"]
_LAYER_FIELDS = {"layers", "classifier", "regressor"}
_ROW_CHUNK_SIZE = 8192
_WIDTH_INPUT = 21  # index of the square root of dune_width_m in `ShapeInputs`
_RANGE_DEVIATIONS = 3


class SiteRecord(TypedDict):
    d50_mm: float
    d90_mm: float
    forcing: ForcingRecord


class ModelMetadata(TypedDict):
    """The keys of model.json besides the networks."""

    engine: str
    synthetic_inputs: bool
    training_runs: int
    variant_runs: int
    shape_ranges: Ranges
    method: str
    sites: dict[str, SiteRecord]  # by profile set
    stretch: dict[str, intervals.ConformalFactors]  # by method
    format_version: NotRequired[int]  # of a loaded model


@dataclass
class Surrogate:
    metadata: ModelMetadata
    shape: ShapeNetworks
    paper: PaperNetworks

    def estimate(
        self,
        inputs: ShapeInputs,
        method: str,
        rows: slice = slice(None),
        envelope: WaveHeightEnvelope | None = None,
    ) -> Estimate:
        """With `method` "paper", only DEV comes from the `paper` networks."""
        estimate = self.shape.estimate(*inputs.build_matrix(rows))
        if envelope:
            estimate = envelope.clip_estimate(estimate, rows)
        if method == "paper":
            cases = inputs.cases
            cases = cases._replace(
                profile_index=cases.profile_index[rows], storm_index=cases.storm_index[rows]
            )
            dev, estimate.probability[0] = self.paper.estimate(
                scale_inputs(cases, self.paper.ranges)
            )
            estimate.root[0], estimate.scale[0] = np.sqrt(dev), 1
        return estimate

    def _predict_rows(
        self,
        inputs: ShapeInputs,
        envelope: WaveHeightEnvelope | None,
        guard: Guard,
        range_check: RangeCheck,
        method: str,
        rows: slice,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the prediction stacked on `_REMAINING_COLUMNS`, and the guard's flags as bits."""
        estimate = self.estimate(inputs, method, rows, envelope)
        value, storms = estimate.get_value(), inputs.cases.storms
        min_dev = np.minimum(2 * NO_EROSION_M3_PER_M, estimate.limit[0] ** 2)
        value[0] = np.where(estimate.probability[0] > 0.5, np.maximum(value[0], min_dev), 0)
        margin = compute_margin(range_check.excess[rows], self.shape.root_units)
        from_series = False
        if FROM_SERIES in storms:
            from_series = storms[FROM_SERIES].to_numpy(bool)[inputs.cases.storm_index[rows]]
        conformal_factors = self.metadata["stretch"][method]
        lower, upper = intervals.compute_bounds(estimate, conformal_factors, margin, from_series)
        prediction = GuardedPrediction(value, np.minimum(lower, value), upper, estimate.probability)
        breach, possible_overwash = guard.correct_prediction(prediction, estimate, margin, rows)
        remaining = estimate.limit[[0, -1]] ** 2 - value[[0, -1]]
        return np.vstack([*prediction, remaining]), breach + 2 * possible_overwash

    def predict(self, cases: Cases, method: str | None = None) -> pd.DataFrame:
        ranges = self.paper.ranges | self.metadata["shape_ranges"]
        range_check = check_range(cases, ranges)
        guard = Guard(cases, trained_on_variants=self.metadata["variant_runs"] > 0)
        inputs, envelope = ShapeInputs(cases), None
        if self.metadata.get("format_version") == 1:
            envelope = WaveHeightEnvelope(self.shape, inputs, ranges["hs_m"][0])
        predict_rows = partial(
            self._predict_rows,
            inputs,
            envelope,
            guard,
            range_check,
            method or self.metadata["method"],
        )
        slices = [
            slice(i, i + _ROW_CHUNK_SIZE)
            for i in range(0, cases.profile_index.size, _ROW_CHUNK_SIZE)
        ]
        with threadpool_limits(1), ThreadPoolExecutor(count_usable_cores()) as pool:
            stacked, guard_flags = map(np.hstack, zip(*pool.map(predict_rows, slices), strict=True))
        value, lower, upper, probability, remaining = np.split(stacked, [4, 8, 12, 16])
        regime = (probability[COLLISION:] > 0.5).sum(axis=0)
        flags = range_check.flags | guard_flags << len(ranges)
        columns = {
            **{
                name: values[index]
                for index, (measure, (low, high)) in enumerate(BOUNDS.items())
                for name, values in ((measure, value), (low, lower), (high, upper))
            },
            "erosion_probability": probability[0],
            "overwash_probability": probability[OVERWASH],
            "regime": pd.Categorical.from_codes(regime, pd.Index(REGIMES), ordered=True),
            "outside_training_range": format_flags(flags, [*ranges, *GUARD_FLAGS]),
            **dict(zip(_REMAINING_COLUMNS, remaining, strict=True)),
        }
        return pd.DataFrame(columns, copy=False)

    def save(self, model_directory: Path) -> None:
        arrays: dict[str, Any] = {}
        content = {**self.metadata, "format_version": FORMAT_VERSION}
        for method in ("shape", "paper"):
            content[method] = fields = dict(vars(getattr(self, method)))
            for name in fields.keys() & _LAYER_FIELDS:
                for index, (kernel, bias) in enumerate(fields[name]):
                    arrays |= {f"{name}_{index}_kernel": kernel, f"{name}_{index}_bias": bias}
                fields[name] = len(fields[name])
        with (
            write_atomically(model_directory / "weights.npz") as partial_path,
            partial_path.open("wb") as file,
        ):
            np.savez(file, **dict(sorted(arrays.items())))
        write_json(model_directory / "model.json", content)

    @classmethod
    def load(cls, model_directory: Path) -> "Surrogate":
        if not (model_directory / "model.json").is_file():
            raise UserError(
                f"{model_directory}: not a model. A study writes one to results/dune/model."
            )
        try:
            metadata = read_json(model_directory / "model.json")
            if metadata["format_version"] == 1:
                metadata |= _upgrade_version_1(metadata["shape"])
            else:
                require_format(model_directory, metadata["format_version"], FORMAT_VERSION)
            shape, paper = metadata.pop("shape"), metadata.pop("paper")
            with (model_directory / "weights.npz").open("rb") as file, np.load(file) as arrays:
                for fields in (shape, paper):
                    for name in fields.keys() & _LAYER_FIELDS:
                        fields[name] = _read_layers(arrays, name, fields[name])
            return cls(metadata, ShapeNetworks(**shape), PaperNetworks(**paper))
        except (ValueError, LookupError, TypeError, EOFError, zipfile.BadZipFile) as error:
            raise UserError(f"{model_directory}: the model is damaged ({error}).") from None


def _read_layers(arrays: np.lib.npyio.NpzFile, name: str, layer_count: int) -> Layers:
    return [
        (arrays[f"{name}_{index}_kernel"], arrays[f"{name}_{index}_bias"])
        for index in range(layer_count)
    ]


def _upgrade_version_1(shape: dict[str, list[float]]) -> dict[str, int | Ranges]:
    """Return the keys that version 2 added. Version 1 stores only the width's mean and spread."""
    mean, per_deviation = (shape[name][_WIDTH_INPUT] for name in ("centre", "per_deviation"))
    half_range = _RANGE_DEVIATIONS / per_deviation if per_deviation else 0
    width_range = [max(mean - half_range, 0) ** 2, (mean + half_range) ** 2]
    return {"variant_runs": 0, "shape_ranges": {"dune_width_m": width_range}}
