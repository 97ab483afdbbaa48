"""The time axis of an XBeach case, and the times at which XBeach writes output.

The input files count morphological time if `morfacopt = 1`, and hydrodynamic time otherwise.
The netCDF output and the lists `tsglobal`, `tsmean` and `tspoints` always count morphological time.
"""

import math

from foredune.engines.xbeach.keywords import Keywords, read_rows

DEFAULT_INTERVAL_S = 900
_INTERVAL_REDUCTION_S = 1e-3


def has_morphology(keywords: Keywords) -> bool:
    is_nonhydrostatic = keywords.get_text("wavemodel", "").lower() in ("nonh", "2")
    return keywords.get_switch("morphology", keywords.get_switch("sedtrans", not is_nonhydrostatic))


def get_morfac(keywords: Keywords) -> float:
    """Return the seconds of morphological time per second of hydrodynamic time."""
    return max(keywords.get_number("morfac", 1), 1) if has_morphology(keywords) else 1


def get_morphological_scale(keywords: Keywords) -> float:
    """Return the morphological seconds per second of the case's input files."""
    return 1 if keywords.get_switch("morfacopt", True) else get_morfac(keywords)


def count_intervals(start_s: float, stop_s: float, interval_s: float, divisor: float) -> int:
    """Count output intervals with XBeach's rounding: each time is divided by `divisor` first."""
    return math.floor((stop_s / divisor - start_s / divisor) / (interval_s / divisor))


def fit_interval(start_s: float, stop_s: float, interval_s: float, divisor: float) -> float:
    """Return `interval_s`, shortened if XBeach would lose the last output or write only one."""
    interval_s = min(interval_s, stop_s - start_s)
    expected_count = math.floor((stop_s - start_s) / interval_s + 1e-9)
    if count_intervals(start_s, stop_s, interval_s, divisor) >= expected_count:
        return interval_s
    return interval_s - max(_INTERVAL_REDUCTION_S, 1e-6 * interval_s)


def get_map_schedule(keywords: Keywords) -> tuple[float, float, float, float]:
    """Return the arguments of `count_intervals` and `fit_interval` for the global output."""
    interval_s = keywords.get_number("tintg", keywords.get_number("tint", DEFAULT_INTERVAL_S), 1e-3)
    divisor = get_morfac(keywords) / get_morphological_scale(keywords)
    return keywords.get_number("tstart", 0), keywords.get_number("tstop"), interval_s, divisor


def get_last_output_time(keywords: Keywords) -> float:
    """Return the morphological seconds of the last output. `tstop` may fall between two."""
    start_s, stop_s, interval_s, divisor = get_map_schedule(keywords)
    scale = get_morphological_scale(keywords)
    if "tsglobal" in keywords:
        time_count, *times = (row[0] for row in read_rows(keywords.get_path("tsglobal")) or [[0]])
        return max(
            (time for time in times[: round(time_count)] if time <= stop_s * scale), default=0
        )
    return (start_s + count_intervals(start_s, stop_s, interval_s, divisor) * interval_s) * scale
