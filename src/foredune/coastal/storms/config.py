"""The config of an offshore station: its records, storm thresholds and caps."""

from pydantic import Field

from foredune.io.config import GaugeRecordConfig, WaveRecordConfig
from foredune.settings import BaseConfig


class ThresholdConfig(BaseConfig):
    hs_m: float | None = Field(None, gt=0)
    """A storm lasts while waves are higher than this. Derived from run-up by default."""
    surge_m: float | None = None
    """Storms with a lower peak tidal residual are excluded. By default none is, since a low surge
    can coincide with a spring tide."""


class CapConfig(BaseConfig):
    hs_m: float | None = Field(None, gt=0, le=25)
    """Highest synthetic wave height. 1.5 times the record's highest by default."""
    surge_m: float | None = Field(None, gt=0, le=12)
    """Highest synthetic surge, without the tide. 1.5 times the record's highest by default."""
    tp_s: float = Field(20, gt=0, le=40)
    """Longest synthetic peak period."""
    duration_h: float | None = Field(None, ge=1, le=1000)
    """Longest synthetic storm. The record's longest by default, since run time grows with it."""
    steepness: float = Field(0.06, gt=0, le=0.14)
    """Largest ratio of wave height to deep-water peak wave length."""


class StationRecordsConfig(BaseConfig):
    waves: tuple[WaveRecordConfig, ...] = Field(min_length=1)
    """Wave records. Each later one fills the gaps that the earlier ones leave."""
    gauge: GaugeRecordConfig
    """The tide gauge."""
    datum_offset_m: float = Field(ge=-20, le=20)
    """Added to the gauge's levels to bring them to the study's datum."""
    latitude_deg: float = Field(ge=-90, le=90)
    """For the tidal analysis."""


class StationConfig(StationRecordsConfig):
    shore_normal_deg: float = Field(ge=0, le=360)
    """The nautical direction of shore-normal waves, in degrees from north."""
    longitude_deg: float | None = Field(None, ge=-180, le=360)
    """The station's longitude, for the report's map."""
    note: str = ""
    """A remark on this forcing, repeated in the report."""
    thresholds: ThresholdConfig = ThresholdConfig()
    caps: CapConfig = CapConfig()
