"""The features of a profile, shared by the study and `predict`."""

from typing import NamedTuple

import numpy as np

from foredune.coastal import domain, profiles
from foredune.coastal.profiles import (
    DuneLandmarks,
    UnusableProfileError,
    clip_profile,
    compute_volume_above,
)
from foredune.io.profiles.reader import Profile
from foredune.studies.dune.models.shape import compute_shape_tables

# Without the surf zone, the extension's assumed slope would decide the result.
REQUIRED_DEPTH_BELOW_MHW_M = 3.0
_NEARSHORE_DEPTH_M, _SHOREFACE_DEPTH_M = 3.0, 7.0
_DUNE_FIELD_M = 100.0  # after removing a small foredune, a storm erodes the ridges behind it
_BEHIND_HEEL_M = 50.0  # a short survey has its heel on top of the dune, and low ground behind that


class ProfileDescription(NamedTuple):
    x: np.ndarray  # extended at both ends
    z: np.ndarray
    landmarks: DuneLandmarks
    features: dict[str, float]
    shape: np.ndarray

    def get_columns(self) -> dict[str, float]:
        """Return the geometric columns of profiles.csv."""
        return {**self.features, **self.landmarks._asdict(), "end_x_m": self.x[-1]}


def describe_profile(profile: Profile, mhw: float, mean_level: float) -> ProfileDescription:
    """Raises `UnusableProfileError` for a survey without a surf zone, a beach and a dune."""
    x, z = profiles.normalise_orientation(profile.x, profile.z, mhw, profile.x_increases)
    landmarks = profiles.find_landmarks(x, z, mhw)
    if z[x < landmarks.shoreline_x_m].min() > mhw - REQUIRED_DEPTH_BELOW_MHW_M:
        raise UnusableProfileError(
            f"does not reach {REQUIRED_DEPTH_BELOW_MHW_M:g} m below mean high water"
        )
    x, z = domain.extend_profile(x, z, landmarks.toe_z_m, landmarks.heel_x_m)
    shoreline_x, toe_x, crest_x = landmarks.shoreline_x_m, landmarks.toe_x_m, landmarks.crest_x_m

    def compute_slope_to(depth: float) -> float:
        return depth / (shoreline_x - profiles.find_last_upcrossing(x, z, mhw - depth, shoreline_x))

    dune_height = landmarks.crest_z_m - landmarks.toe_z_m
    dune_x, dune_z = clip_profile(
        x, z, toe_x, min(max(landmarks.heel_x_m, toe_x + _DUNE_FIELD_M), x[-1])
    )
    face_top = landmarks.toe_z_m + 0.75 * dune_height
    face_x = profiles.find_last_upcrossing(x, z, face_top, dune_x[np.argmax(dune_z > face_top)])
    beach_width = toe_x - shoreline_x
    front, back = profiles.find_span(x, z, landmarks.toe_z_m + dune_height / 2, crest_x)
    _, behind_heel_z = clip_profile(x, z, landmarks.heel_x_m, landmarks.heel_x_m + _BEHIND_HEEL_M)
    features = {
        "beach_volume_m3_per_m": compute_volume_above(*clip_profile(x, z, shoreline_x, toe_x), mhw),
        "beach_width_m": beach_width,
        "beach_slope": (landmarks.toe_z_m - mhw) / beach_width
        if beach_width
        else dune_height / (crest_x - shoreline_x),
        "nearshore_slope": compute_slope_to(_NEARSHORE_DEPTH_M),
        "shoreface_slope": compute_slope_to(_SHOREFACE_DEPTH_M),
        "toe_height_m": landmarks.toe_z_m - mhw,
        "crest_height_m": landmarks.crest_z_m - mhw,
        "dune_volume_m3_per_m": compute_volume_above(dune_x, dune_z, landmarks.toe_z_m),
        "dune_slope": min(0.75 * dune_height / (face_x - toe_x), 1),  # steeper is a wall
        "mhw_m": mhw - mean_level,
        # For the shape surrogate only.
        "dune_width_m": back - front,
        "face_width_m": crest_x - toe_x,
        "land_width_m": x[-1] - toe_x,
        "heel_height_m": behind_heel_z.min() - mhw,
    }
    return ProfileDescription(x, z, landmarks, features, compute_shape_tables(x, z, landmarks, mhw))
