"""Camera images: their pixels, and the times in their names."""

import io
import re
from collections.abc import Sequence

import numpy as np
import pandas as pd
from PIL import ExifTags, Image, ImageOps

from foredune.errors import UserError
from foredune.io.tables.dates import Zone, to_utc

# What Pillow raises for a file that is truncated, corrupt, too large or not an image.
DECODE_ERRORS = (OSError, ValueError, SyntaxError, EOFError, Image.DecompressionBombError)
_FORMATS = ("JPEG", "PNG", "TIFF", "BMP", "WEBP")
# Seconds since 1970, before a weekday or a camera: 1581508801.Wed.Feb.12_... or 1581508801.c1...
_ARGUS = r"(?i)(?<!\d)(\d{9,10})\.(?:mon|tue|wed|thu|fri|sat|sun|c\d+|cx)\."
_DIRECTIVES = {"Y": r"\d{4}", "j": r"\d{3}", "b": "[A-Za-z]{3}"} | dict.fromkeys("ymdHMS", r"\d\d")


def decode_image(content: bytes, crop: Sequence[float], min_side_px: int) -> Image.Image:
    """Return the cropped image, upright and in RGB.

    `crop` is left, top, right and bottom, as fractions. A JPEG is decoded at the lowest resolution
    that leaves `min_side_px` pixels on each side of the crop.
    """
    image: Image.Image = Image.open(io.BytesIO(content), formats=_FORMATS)
    draft_side_px = round(min_side_px / min(crop[2] - crop[0], crop[3] - crop[1]))
    image.draft(None, (draft_side_px, draft_side_px))
    if image.getexif().get(ExifTags.Base.Orientation, 1) != 1:
        image = ImageOps.exif_transpose(image)
    if image.mode.startswith(("I", "F")):  # Pillow would clip these at 255
        values = np.nan_to_num(np.asarray(image, float)).clip(0)
        white_level = 2 ** np.ceil(np.log2(max(values.max(), 1)))
        image = Image.fromarray((values * 255 / white_level).round().astype(np.uint8))
    left, top, right, bottom = (round(a * b) for a, b in zip(crop, image.size * 2, strict=True))
    return image.crop((left, top, max(right, left + 1), max(bottom, top + 1))).convert("RGB")


def parse_name_times(names: pd.Series, time_format: str | None, zone: Zone | None) -> pd.Series:
    """Return the UTC time in each of the file `names`, or NaT where there is none."""
    if time_format is None:
        seconds = names.str.extract(_ARGUS)[0].astype(float)
        return pd.to_datetime(seconds, unit="s").astype("datetime64[s]")
    directives = re.findall("%(.?)", time_format)
    if (
        not directives
        or set(directives) - set(_DIRECTIVES)
        or len(set(directives)) < len(directives)
    ):
        parsed_times = " ".join(f"%{letter}" for letter in _DIRECTIVES)
        raise UserError(f"beach-state.images.time_format: use each of {parsed_times} at most once.")
    if zone is None:
        raise UserError("beach-state.images.time_format: needs utc_offset_h or time_zone.")
    pattern = re.sub("%(.)", lambda match: _DIRECTIVES[match[1]], re.escape(time_format))
    text = names.str.extract(rf"(?<!\d)({pattern})(?!\d)")[0]
    times = pd.to_datetime(text, format=time_format, errors="coerce")
    if times.isna().all():
        raise UserError(
            f"beach-state.images.time_format: '{time_format}' fits no name, such as "
            f"{names.iloc[0]}."
        )
    parsed_times = times.dropna()

    def reject_rows(invalid: np.ndarray, cause: str) -> None:
        if invalid.any():
            raise UserError(f"{names[parsed_times.index[invalid.argmax()]]}: its time {cause}.")

    utc = pd.Series(to_utc(parsed_times.to_numpy(), zone, reject_rows), parsed_times.index)
    return utc.reindex(names.index).astype("datetime64[s]")
