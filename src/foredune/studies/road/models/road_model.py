"""The saved model of the road study, `model.json`, and its predictions for a survey."""

from pathlib import Path
from typing import Literal, Self

import numpy as np
import pandas as pd
from pydantic import BaseModel, Field, ValidationError, model_validator

from foredune.errors import UserError
from foredune.io.files import read_json, require_format
from foredune.studies.road.config import StormForcingConfig
from foredune.studies.road.models import additive, indicators
from foredune.studies.road.records import COORDINATE_COLUMNS

FORMAT_VERSION = 1
_RANGE_TOLERANCE = 0.05  # as a fraction of an input's training range


class RoadModel(BaseModel, allow_inf_nan=False):
    study: Literal["road"] = "road"
    format_version: int = FORMAT_VERSION
    synthetic_inputs: bool
    mhw_m: float | None
    wave_direction_deg: float | None
    miss_cost: float = Field(gt=0)
    storms: dict[str, StormForcingConfig]  # sorted by total water level
    verdict: list[str]
    cautions: list[str]
    curves: additive.AdditiveModel

    @model_validator(mode="after")
    def _validate_inputs(self) -> Self:
        if unknown := self.curves.terms.keys() - indicators.INPUT_LABELS.keys():
            raise ValueError(f"{min(unknown)} is not an indicator")
        return self

    @classmethod
    def load(cls, directory: Path) -> Self:
        try:
            stored = read_json(directory / "model.json")
            if not isinstance(stored, dict) or stored.get("study") != "road":
                raise UserError(f"{directory}: not a model of the road study.")
            require_format(directory, stored.get("format_version"), FORMAT_VERSION)
            return cls.model_validate(stored)
        except ValidationError as error:
            reason = f"{'.'.join(map(str, error.errors()[0]['loc']))}: {error.errors()[0]['msg']}"
        except ValueError as error:
            reason = str(error)
        raise UserError(f"{directory}: the model is damaged ({reason}).")

    @property
    def has_forcing(self) -> bool:
        return any(storm.hs_m for storm in self.storms.values())

    def select_storms(
        self, requested: dict[str, StormForcingConfig]
    ) -> dict[str, StormForcingConfig]:
        """Return `requested`, or by default the past storm with the highest total water level."""
        if self.has_forcing:
            return requested or dict([list(self.storms.items())[-1]])
        if requested:
            raise UserError(
                "road.forecast.storms: the model was trained without waves and water levels, so it "
                "cannot score a specified storm."
            )
        return {"Average storm": StormForcingConfig()}

    def _describe_input_problems(self, cases: pd.DataFrame) -> pd.Series:
        notes = pd.Series("", cases.index)
        for name, term in self.curves.terms.items():
            low, high = term.knots[0], term.knots[-1]
            excess = np.maximum(low - cases[name], cases[name] - high)
            notes[excess > _RANGE_TOLERANCE * (high - low)] += f"{name} outside training; "
            notes[cases[name].isna()] += f"{name} missing; "
        return notes.str.removesuffix("; ")

    def score_survey(self, survey: pd.DataFrame, storm: StormForcingConfig) -> pd.DataFrame:
        cases = survey.assign(**storm.model_dump())
        if storm.hs_m:
            cases = indicators.add_forcing_inputs(cases)
        # Without the run-up, the imputed median would replace the storm's own forcing.
        lacks_runup = cases.filter(indicators.FORCING_INDICATORS * self.has_forcing).isna()
        left_out = cases.left_out.mask(
            lacks_runup.any(axis=1) & cases.left_out.isna(), "lacks its slope, toe or crest"
        )
        columns = ["transect_id", "chainage_m", *COORDINATE_COLUMNS, *indicators.FORCING_INPUTS]
        return cases.filter(columns).assign(
            probability=np.where(left_out.isna(), self.curves.predict_probability(cases), np.nan),
            note=("not assessed: " + left_out).fillna(self._describe_input_problems(cases)),
        )
