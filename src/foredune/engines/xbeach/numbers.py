"""Numbers in the form that XBeach reads correctly.

XBeach parses the first 10 characters after the `=` of a real-valued keyword and discards the
rest, so `7.12345e-05` runs as 7.12345.
"""

import math

import numpy as np

from foredune.engines.text import parse_number

FIELD_WIDTH = 10
# XBeach parses these as lists, at any length.
LIST_KEYWORDS = frozenset(
    {"d15", "d50", "d90", "sedcal", "ucrcal", "rugdepth"}
    | {"hm0", "tp", "fp", "gammajsp", "s", "mainang", "dir0"}
)
_MAX_TRUNCATION_ERROR = 1e-6  # relative


def fit_number(keyword: str, text: str) -> str:
    """Return `text`, or the closest number of 10 characters if XBeach would misread `text`."""
    value = parse_number(text)
    if value is None or keyword.lower() in LIST_KEYWORDS:
        return text
    truncated = parse_number(text[:FIELD_WIDTH])
    if truncated is not None and math.isclose(truncated, value, rel_tol=_MAX_TRUNCATION_ERROR):
        return text
    candidates = (
        candidate
        for digits in range(FIELD_WIDTH)
        for candidate in (
            np.format_float_positional(value, digits, trim="-"),
            np.format_float_scientific(value, digits, trim="-", exp_digits=1).replace("+", ""),
        )
        if len(candidate) <= FIELD_WIDTH
    )
    return min(candidates, key=lambda candidate: abs(float(candidate) - value))
