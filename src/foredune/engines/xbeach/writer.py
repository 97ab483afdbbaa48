"""Render a 1D XBeach case. Each file depends on few inputs, so that runs can share it."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from foredune.engines.text import format_rows
from foredune.engines.xbeach.keywords import Keywords
from foredune.engines.xbeach.numbers import fit_number
from foredune.engines.xbeach.timing import fit_interval

KeywordValues = Mapping[str, str | float]

# The keywords that the rendered files and their analysis depend on.
LAYOUT_KEYWORDS: dict[str, str | float] = {
    "wavemodel": "surfbeat",
    "wbctype": "jonstable",
    "bcfile": "waves.txt",
    "ny": 0,
    "vardx": 1,
    "posdwn": -1,
    "xfile": "x.grd",
    "depfile": "bed.dep",
    "thetamin": -90,
    "thetamax": 90,
    "dtheta": 180,
    "thetanaut": 0,
    "tideloc": 1,
    "zs0file": "tide.txt",
    "outputformat": "netcdf",
}
RESERVED_KEYWORDS = frozenset(
    {*LAYOUT_KEYWORDS, "nx", "tstop", "tintg", "tintm", "nglobalvar", "nmeanvar", "random", "d50"}
    | {"d90", "instat", "zs0", "alfa", "xori", "yori", "yfile", "tstart", "morfacopt", "ncfilename"}
    | {"tsglobal", "tsmean", "morphology", "sedtrans"}
)


def render_grid_files(x: np.ndarray, z: np.ndarray) -> dict[str, str]:
    """Render x.grd and bed.dep from `x` (landward) and `z` (up), in metres with shape (point,)."""
    return {
        name: " ".join(f"{value:.3f}" for value in values.tolist()) + "\n"
        for name, values in (("x.grd", x), ("bed.dep", z))
    }


def render_waves_file(
    hm0: np.ndarray, period: np.ndarray, span_s: int, spreading: float
) -> dict[str, str]:
    """Render waves.txt: shore-normal JONSWAP spectra, with a spare row that outlasts the run.

    Args:
        hm0: Wave heights in metres. Shape (span,).
        period: Peak periods in seconds. Shape (span,).
        span_s: The duration of each row.
        spreading: The directional spreading exponent `s`.
    """
    rows = np.column_stack([np.r_[hm0, hm0[-1]], np.r_[period, period[-1]]])
    return {"waves.txt": format_rows(rows, ["%.3f", f"%.3f 270 3.3 {spreading:.3g} {span_s} 1"])}


def render_tide_file(time: np.ndarray, level: np.ndarray) -> dict[str, str]:
    """Render tide.txt from `time` in seconds and the water `level` in metres, with shape (row,)."""
    return {"tide.txt": format_rows(np.column_stack([time, level]), ["%.0f", "%.3f"])}


def format_keywords(keywords: KeywordValues) -> str:
    """Format `keywords` canonically: sorted, in lower case, with numbers that XBeach can read."""
    texts = {
        name.lower(): value if isinstance(value, str) else format(value, ".10g")
        for name, value in keywords.items()
    }
    return "".join(sorted(f"{name} = {fit_number(name, text)}\n" for name, text in texts.items()))


def create_params_renderer(
    keywords: KeywordValues, point_count: int, extra_variables: Sequence[str]
) -> Callable[[int, int], dict[str, str]]:
    """Return a function of `span_s` and `span_count` that renders params.txt for a storm.

    Args:
        keywords: Values besides `LAYOUT_KEYWORDS`.
        point_count: The number of grid points.
        extra_variables: Global output besides `zb`. If there is any, it is written every span.
    """
    variables = list(dict.fromkeys(["zb", *extra_variables]))
    head = format_keywords({**keywords, **LAYOUT_KEYWORDS, "nx": point_count - 1})
    tail = "\n".join([f"nglobalvar = {len(variables)}", *variables, "nmeanvar = 2", "hh", "u\n"])
    morfac = max(Keywords(head, "params.txt").get_number("morfac", 1), 1)

    def render_params(span_s: int, span_count: int) -> dict[str, str]:
        stop_s = span_s * span_count
        interval_s = round(fit_interval(0, stop_s, span_s, morfac), 3)
        snapshot_interval_s = interval_s if extra_variables else stop_s
        times = f"tstop = {stop_s}\ntintg = {snapshot_interval_s}\ntintm = {interval_s}\n"
        return {"params.txt": head + times + tail}

    return render_params
