"""Road segments of a fixed length: their ranking by probability of impact, and their geometry."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from foredune.studies.road.records import COORDINATE_COLUMNS

# In median transect spacings, so that a transect does not represent unsurveyed road.
_MAX_HALF_EXTENT = 2


def _compute_extents(chainage: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the start and end of the road that each transect represents: halfway to the next."""
    steps = np.diff(chainage)
    halves = np.minimum(steps / 2, _MAX_HALF_EXTENT * np.median(steps)) if steps.size else steps
    return chainage - np.append(0, halves), chainage + np.append(halves, 0)


def rank_segments(transects: pd.DataFrame, segment_m: float, threshold: float) -> pd.DataFrame:
    """Rank by the maximum probability in each segment, since a single impact closes the road."""
    start, end = _compute_extents(transects.chainage_m.to_numpy())
    length, probability = end - start, transects.probability
    extents = transects.assign(
        start_m=start,
        end_m=end,
        expected_m=probability * length,
        at_risk_m=(probability >= threshold) * length,
        not_assessed_m=probability.isna() * length,
    )
    segments = extents.groupby((extents.chainage_m + 1e-3) // segment_m).agg(
        start_m=("start_m", "min"),
        end_m=("end_m", "max"),
        highest_probability=("probability", "max"),
        mean_probability=("probability", "mean"),
        **{name: (name, "sum") for name in ("expected_m", "at_risk_m", "not_assessed_m")},
        note=("note", lambda notes: "; ".join(sorted(set("; ".join(notes).split("; ")) - {""}))),
    )
    ranked = segments.sort_values(["highest_probability", "mean_probability"], ascending=False)
    ranks = pd.Series(range(1, len(ranked) + 1), ranked.index, dtype="Int64")
    ranked.insert(0, "rank", ranks.where(ranked.highest_probability.notna()))
    return ranked


def iter_geometries(segments: pd.DataFrame, survey: pd.DataFrame) -> Iterator[dict | None]:
    """Yield each segment's GeoJSON geometry, or None if its transects have no coordinates."""
    located = survey.dropna(subset=COORDINATE_COLUMNS)
    chainage = located.chainage_m.to_numpy()
    degrees = np.unwrap(located[COORDINATE_COLUMNS].to_numpy(float), period=360, axis=0)
    for start, end in zip(segments.start_m, segments.end_m, strict=True):
        first, last = chainage.searchsorted(start), chainage.searchsorted(end, "right")
        if first == last:
            yield None
            continue
        vertices = [start, *(value for value in chainage[first:last] if start < value < end), end]
        nearby = slice(max(first - 1, 0), last + 1)
        east, north = (np.interp(vertices, chainage[nearby], axis) for axis in degrees[nearby].T)
        points = np.c_[(east + 180) % 360 - 180, north].round(7)
        yield {"type": "LineString", "coordinates": points.tolist()}
