"""The Python interface: load a dune model, and predict on DataFrames."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import pandas as pd

from foredune.io.profiles.reader import read_survey_frame
from foredune.io.records import forecast as forecasts
from foredune.io.storm_table import convert_storm_frame
from foredune.io.tables.table import wrap_frame
from foredune.studies.dune.models import predict as prediction
from foredune.studies.dune.models.hotspots import rank_hotspots
from foredune.studies.dune.models.surrogate import ModelMetadata, Surrogate


@dataclass(frozen=True)
class DuneModel:
    """A trained surrogate at one site. Tables have the columns of `foredune predict`'s files.

    All methods raise `foredune.errors.UserError` for invalid input.
    """

    surrogate: Surrogate
    site: prediction.Site

    @property
    def about(self) -> ModelMetadata:
        """The model's metadata, including its `engine` and whether it has `synthetic_inputs`."""
        return self.surrogate.metadata

    def _describe(self, profiles: pd.DataFrame) -> prediction.DescribedProfiles:
        return prediction.describe_survey(read_survey_frame(profiles), self.site)

    def predict(
        self, profiles: pd.DataFrame, storms: pd.DataFrame, sea_level_rise_m: float = 0
    ) -> pd.DataFrame:
        """Predict the impact of every storm on every profile.

        Args:
            profiles: One row for each point: profile_id, and x and z in m in the model's datum.
            storms: One row for each storm: storm, hs_m, tp_s, surge_m (the peak level above mean
                high water), duration_h and optionally sea_level_rise_m.
            sea_level_rise_m: Added to the water level of every storm.

        Returns:
            One row for each profile and storm: the impact measures with their 90 % intervals, the
            regime, flags and a note. The values of an unusable profile are NaN.
        """
        parsed_storms = prediction.parse_storms(convert_storm_frame(storms), sea_level_rise_m)
        return prediction.predict_impacts(
            self.surrogate, self._describe(profiles), parsed_storms, self.site
        )

    def equivalent_storms(self, forecast: pd.DataFrame) -> pd.DataFrame:
        """Convert a forecast to the `storms` of `predict`, one for each member.

        Args:
            forecast: One row for each time: time, hs_m, tp_s, level_m in the model's datum, and
                optionally member.
        """
        table = wrap_frame(
            forecast, "forecast", forecasts.REQUIRED_FIELDS, forecasts.OPTIONAL_FIELDS
        )
        storms = prediction.fit_forecast_storms(forecasts.parse_forecast_table(table), self.site, 0)
        return storms.drop(columns="sea_level_rise_m")

    def hotspots(self, profiles: pd.DataFrame, predictions: pd.DataFrame) -> pd.DataFrame:
        """Rank the profiles, with one row each: unusable ones, and then by decreasing severity.

        Args:
            profiles: The table that was passed to `predict`.
            predictions: The result of `predict`.
        """
        return rank_hotspots(predictions, self._describe(profiles).table)


def load_model(folder: str | PathLike[str], site: str | None = None) -> DuneModel:
    """Load a saved dune model.

    Args:
        folder: The model directory, such as `results/dune/model`.
        site: The profile set whose tide and grain size apply. Required if the sets differ.

    Raises:
        UserError: If `folder` holds no readable model, or `site` is missing or unknown.
    """
    surrogate = Surrogate.load(Path(folder))
    return DuneModel(surrogate, prediction.select_site(surrogate, site))
