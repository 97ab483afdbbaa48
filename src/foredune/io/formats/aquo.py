"""The Dutch codes for quantities and for quality, which Waterinfo and DIA share."""

import re

import numpy as np
import pandas as pd

from foredune.io.quantities import Quantity, get_quantity

MET_OFFSET_H = 1.0  # the archive uses UTC+1 all year
_NEVER_MEASURED = (Quantity.modelled_level, Quantity.tide, Quantity.surge)
_FIRST_BAD_CODE = 50
_GOOD_CODES = (61, 90, 91)  # corrected; unusual but approved; unusual in an extreme situation
_BAD_WORDS = r"hiaat|afgekeurd|niet-plausibel|gevlagd|als gevolg van|onvolledige"
# Chart exports describe a quantity and give no code. The first match applies.
_CODE_BY_DESCRIPTION = {
    r"waterhoogte.*(?:astronomisch|berekend)|astronomisch": "WATHTBRKD",
    r"waterhoogte.*verwacht": "WATHTEVERWACHT",
    r"^waterhoogte|^waterstand": "WATHTE",
    r"^significante golfhoogte(?!.*30-100 mhz)": "Hm0",
    r"hoogte van hoogste 1/3": "H1/3",
    r"frequentie bij (?:het )?maximum|piekfrequentie": "Fp",
    r"piekperiode": "Tp",
    r"golfperiode.*m0 en m2": "Tm02",
    r"golfperiode.*m-1 en m0": "Tm-10",
    r"golfperiode.*1/3": "T1/3",
    r"^gemiddelde golfrichting|^gemiddelde richting uit": "Th0",
}


def find_code(description: str) -> str:
    matches = (
        code
        for pattern, code in _CODE_BY_DESCRIPTION.items()
        if re.search(pattern, description.lower())
    )
    return next(matches, description)


def get_forecast_quantity(code: str, method: str) -> Quantity | None:
    return get_quantity(code) if re.search("(?i)verwacht|voorspel", method) else None


def classify_quantity(code: str, method: str = "", grouping: str = "") -> Quantity:
    """Return the quantity. Newer files distinguish forecasts and tides only by `method`."""
    quantity = get_quantity(code)
    if grouping.upper().startswith("GETET"):
        return Quantity.extremes
    if quantity == Quantity.level and re.search("(?i)astronomisch|F012", method):
        return Quantity.tide
    if get_forecast_quantity(code, method) and quantity not in _NEVER_MEASURED:
        return Quantity.modelled_level if quantity == Quantity.level else Quantity.other
    return quantity


def _is_bad(quality: str) -> bool:
    if digits := re.match(r"\s*(\d+)", quality):
        return int(digits[1]) >= _FIRST_BAD_CODE and int(digits[1]) not in _GOOD_CODES
    return bool(re.search(_BAD_WORDS, quality.lower()))


def find_rejected_rows(qualities: pd.Series) -> dict[str, np.ndarray]:
    """Return a row mask for each bad quality, which may be a code or a description."""
    codes, distinct = pd.factorize(qualities)
    return {f"quality {q.strip()}": codes == n for n, q in enumerate(distinct) if _is_bad(q)}
