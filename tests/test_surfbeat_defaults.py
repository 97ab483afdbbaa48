"""The keyword defaults of `surfbeat` are XBeach's, and cannot change without new run IDs."""

import hashlib
import math
import re

import pytest

from foredune.engines.surfbeat.physics_keywords import (
    FIXED,
    NUMBERS,
    SWITCHES,
    read_physics,
    read_synthesis,
)
from foredune.engines.xbeach.keywords import Keywords
from foredune.solvers.surfbeat import NUMERICAL_VERSION

CONDITIONAL_DEFAULTS = [
    ("waveform = vanthiel", "bore_interval_factor", 1),
    ("waveform = ruessink_vanrijn", "bore_interval_factor", 0.3),
    ("waveform = ruessink_vanrijn\nTbfac = 0.8", "bore_interval_factor", 0.8),
    ("break = roelvink2", "breaker_index", 0.55),
    ("facua = 0.3", "asymmetry_factor", 0.3),
    ("facua = 0.3\nfacAs = 0.1", "skewness_factor", 0.3),
    ("bedfriction = chezy", "friction_factor", 9.81 / 55**2),
    ("bedfriction = cf", "max_friction", math.inf),
    ("sedtrans = 0\nmorfac = 5", "morfac", 0),
]
# The digest of all defaults, and the numerical version that they belong to.
DEFAULTS_DIGEST, DEFAULTS_VERSION = "edf360803f1b2334", 2


def read_defaults(text):
    keywords = Keywords(text, "params.txt")
    return read_physics(keywords), read_synthesis(keywords)


@pytest.mark.parametrize(("text", "field", "expected"), CONDITIONAL_DEFAULTS)
def test_conditional_default(text, field, expected):
    assert getattr(read_defaults(text)[0], field) == pytest.approx(expected)


def test_defaults_match_the_log_of_xbeach(reference_data_directory):
    log = (reference_data_directory / "xbeach/complete_run/XBlog.txt").read_text()
    echoes = re.findall(r"(?m)^ *(\w+) =(\S+) \(no record found", log)
    defaults = {name: value for name, value in echoes if name not in ("facua", "morstop")}
    text = "\n".join(f"{name} = {value}" for name, value in defaults.items())
    assert read_defaults(text) == read_defaults("")
    assert {*NUMBERS, *SWITCHES} - defaults.keys() == {"D50", "D90"}  # which the case sets
    for name in FIXED.keys() & defaults.keys():
        accepted, echo = FIXED[name][0], defaults[name]
        assert echo == accepted or float(echo) == float(accepted), name


def test_changed_defaults_need_a_new_numerical_version():
    texts = ["", *(row[0] for row in CONDITIONAL_DEFAULTS)]
    values = [[*map(float, sum(read_defaults(text), ()))] for text in texts]
    digest = hashlib.sha256(repr(values).encode()).hexdigest()[:16]
    assert (digest, NUMERICAL_VERSION) == (DEFAULTS_DIGEST, DEFAULTS_VERSION), (
        "Stored runs depend on the defaults. If they changed, raise NUMERICAL_VERSION. Then "
        "update DEFAULTS_DIGEST and DEFAULTS_VERSION."
    )
