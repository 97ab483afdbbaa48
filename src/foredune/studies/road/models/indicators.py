"""The twelve indicators of road vulnerability, and the two storm forcing inputs."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from foredune.coastal import profiles
from foredune.coastal.profiles import UnusableProfileError, clip_profile, compute_volume_above
from foredune.coastal.storms.events import compute_runup

# In the order of the reference study's Table 2.
INDICATORS = {
    "island_width_m": "Island width",
    "crest_elevation_m": "Dune crest elevation",
    "road_elevation_m": "Road elevation",
    "crest_above_road_m": "Crest above road",
    "road_to_ocean_m": "Road to ocean shore",
    "volume_m3_per_m": "Volume before road",
    "road_to_estuary_m": "Road to estuary shore",
    "beach_width_m": "Beach width",
    "beach_slope": "Beach slope",
    "toe_elevation_m": "Dune toe elevation",
    "road_to_toe_m": "Road to dune toe",
    "wave_angle_deg": "Angle to storm waves",
}
FORCING_INPUTS = {
    "water_above_toe_m": "Total water level above toe",
    "water_above_crest_m": "Total water level above crest",
}
FORCING_INDICATORS = ["beach_slope", "toe_elevation_m", "crest_elevation_m"]
INPUT_LABELS = INDICATORS | FORCING_INPUTS
MIN_STORM_HS_M = 2.0
_MIN_ESTUARY_WIDTH_M = 100.0  # narrower water is a ditch or a pond
WATERLINE_TOLERANCE_M = 0.5  # lidar ends at the waterline, which may be this far above MHW
_RUNUP_SLOPES = (0.01, 0.2)  # about the calibration range of Stockdon et al. (2006)


class MeasuredProfile(NamedTuple):
    indicators: dict[str, float]
    x: np.ndarray  # distance from the ocean shoreline
    z: np.ndarray


def list_inputs(cases: pd.DataFrame) -> list[str]:
    return [name for name in INPUT_LABELS if name in cases]


def _locate_estuary_shore(x: np.ndarray, z: np.ndarray, mhw: float, road_x: float) -> float:
    """Return x of the first wide water body behind the road, or NaN if the survey ends on land."""
    x, z = clip_profile(x, z, road_x, x[-1])
    if z[0] <= mhw:  # a low road is not the estuary
        z[0] = np.nextafter(mhw, np.inf)
    i = np.flatnonzero(np.diff(z > mhw))
    crossings = x[i] + (mhw - z[i]) / (z[i + 1] - z[i]) * (x[i + 1] - x[i])
    starts, ends = crossings[::2], np.append(crossings[1::2], np.inf)
    estuary_starts = starts[ends[: starts.size] - starts >= _MIN_ESTUARY_WIDTH_M]
    if estuary_starts.size:
        return float(estuary_starts[0])
    return float(x[-1]) if z[-1] <= mhw + WATERLINE_TOLERANCE_M else np.nan


def _scale_to_dune_height(z: np.ndarray, mhw: float) -> np.ndarray:
    """Scale `z` about `mhw` up to the minimum dune height, so that low dunes get landmarks too."""
    if z.max() <= mhw:
        raise UnusableProfileError("has no ground above mean high water before the road")
    return mhw + (z - mhw) * max(1, 1.01 * profiles.MIN_CREST_ABOVE_MHW_M / (z.max() - mhw))


def measure_indicators(
    x: np.ndarray, z: np.ndarray, road_x: float, mhw: float, x_increases: str | None
) -> MeasuredProfile:
    """Measure all indicators but the wave angle. `road_x` is the seaward edge of the pavement."""
    if not (x.size and x[0] <= road_x <= x[-1]):
        raise UnusableProfileError("does not reach the road")
    if profiles.is_oriented_seaward(_scale_to_dune_height(z, mhw), mhw, x_increases):
        (x, z), road_x = profiles.reverse_profile(x, z), -road_x
    # Only a dune in front of the road protects it.
    front_x, front_z = clip_profile(x, z, x[0], road_x)
    road_z = front_z[-1]
    if x_increases is None and front_z.max() + 1 < z.max() and front_z.max() < road_z + 1:
        raise UnusableProfileError(
            "may have the estuary at its wet end, so x_increases must be set"
        )
    landmarks = profiles.find_landmarks(front_x, _scale_to_dune_height(front_z, mhw), mhw)
    shore_x, toe_x = landmarks.shoreline_x_m, landmarks.toe_x_m
    toe_z, crest_z = np.interp([toe_x, landmarks.crest_x_m], x, z)
    estuary_x = _locate_estuary_shore(x, z, mhw, road_x)
    beach_top_x = toe_x if toe_x > shore_x else landmarks.crest_x_m
    indicators = {
        "island_width_m": estuary_x - shore_x,
        "crest_elevation_m": crest_z,
        "road_elevation_m": road_z,
        "crest_above_road_m": crest_z - road_z,
        "road_to_ocean_m": road_x - shore_x,
        "volume_m3_per_m": compute_volume_above(*clip_profile(x, z, shore_x, road_x), mhw),
        "road_to_estuary_m": estuary_x - road_x,
        "beach_width_m": toe_x - shore_x,
        "beach_slope": (np.interp(beach_top_x, x, z) - mhw) / (beach_top_x - shore_x),
        "toe_elevation_m": toe_z,
        "road_to_toe_m": road_x - toe_x,
    }
    return MeasuredProfile(indicators, x - shore_x, z)


def compute_mean_wave_direction(waves: pd.DataFrame) -> float | None:
    storm_waves = waves[(waves.hs_m > MIN_STORM_HS_M) & waves.direction_deg.notna()]
    energy = storm_waves.hs_m.to_numpy() ** 2
    resultant = energy @ np.exp(1j * np.radians(storm_waves.direction_deg.to_numpy()))
    return (
        float(np.angle(resultant, deg=True) % 360) if abs(resultant) > 1e-9 * energy.sum() else None
    )


def compute_wave_angle(shore_normal: np.ndarray, wave_direction: float) -> np.ndarray:
    """Return 0 for shore-normal waves, up to 90 for alongshore or offshore-directed ones."""
    return np.minimum(np.abs((shore_normal - wave_direction + 180) % 360 - 180), 90)


def add_forcing_inputs(transects: pd.DataFrame) -> pd.DataFrame:
    slope = transects.beach_slope.clip(*_RUNUP_SLOPES).to_numpy()
    total_water_level = transects.water_level_m + compute_runup(
        transects.hs_m.to_numpy(float), transects.tp_s.to_numpy(float), slope
    )
    return transects.assign(
        total_water_level_m=total_water_level,
        water_above_toe_m=total_water_level - transects.toe_elevation_m,
        water_above_crest_m=total_water_level - transects.crest_elevation_m,
    )
