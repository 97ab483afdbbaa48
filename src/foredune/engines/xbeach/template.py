"""Render runs from a user's XBeach case."""

import copy
import re
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from foredune.engines.case_directory import REVISION_FILE
from foredune.engines.text import (
    BYTE_ENCODING,
    decode_for_editing,
    format_number,
    format_rows,
    parse_number,
)
from foredune.engines.xbeach.editing import fit_numbers, set_keyword
from foredune.engines.xbeach.grid import read_grid_shape, read_positions
from foredune.engines.xbeach.keywords import Keywords
from foredune.engines.xbeach.timing import (
    DEFAULT_INTERVAL_S,
    fit_interval,
    get_last_output_time,
    get_map_schedule,
    get_morphological_scale,
)
from foredune.ensemble.manifest import RunSpec, write_files
from foredune.errors import UserError, suggest_name

PARAMS_NAME = "params.txt"
_BOM = "\xef\xbb\xbf"  # in BYTE_ENCODING: these files are edited byte for byte
_MAX_SINGLE_PRECISION_M = 1e4  # single precision resolves a millimetre up to here
_SMOKE_TEST_S = 60  # of flow


def _fit_output_interval(text: str, path: Path) -> str:
    """Shorten `tintg` in the text of params.txt if XBeach would not write the last bed."""
    params = Keywords(text.removeprefix(_BOM), path)
    start_s, stop_s, interval_s, divisor = get_map_schedule(params)
    if "tsglobal" in params or stop_s <= start_s:
        return text
    fitted_s = fit_interval(start_s, stop_s, interval_s, divisor)
    return text if fitted_s == interval_s else set_keyword(text, "tintg", format_number(fitted_s))


def _has_rounded_grid(params: Keywords) -> bool:
    """Return whether XBeach writes coordinates too coarsely to derive cell sizes from them."""
    if params.get_text("outputprecision", "").lower() != "single":
        return False
    return bool(np.abs(read_positions(params)).max() > _MAX_SINGLE_PRECISION_M)


class XBeachTemplate:
    """A parameter is a keyword of params.txt, or `FILE:keyword` for another file of keywords."""

    start = None

    def __init__(self, case: str, files: dict[str, bytes | Path]) -> None:
        self.case, self.files = case, files
        self.params = params = self.parse_keywords(PARAMS_NAME)
        with self.write_temporary_case(self.edit_files({})) as case_directory:
            rendered = Keywords.read(case_directory / PARAMS_NAME)
            self.duration_s = get_last_output_time(rendered)
            self.row_count, column_count = read_grid_shape(rendered)
            self.has_rounded_grid = _has_rounded_grid(rendered)
        self._validate_output()
        scale = max(params.get_number("morfac", 1), 1) / get_morphological_scale(params)
        self.smoke_test_s = min(params.get_number("tstop"), _SMOKE_TEST_S * scale)
        self.record_count = (
            int(params.get_number("tstop") / params.get_number("tintg", DEFAULT_INTERVAL_S, 1e-3))
            + 1
        )
        self.cost_units = self.row_count * column_count * params.get_number("tstop") / scale

    @contextmanager
    def write_temporary_case(self, files: Mapping[str, str | bytes | Path]) -> Iterator[Path]:
        """Yield a temporary directory with `files`. Errors name the user's case directory."""
        with tempfile.TemporaryDirectory() as name:
            write_files(files, Path(name))
            try:
                yield Path(name)
            except UserError as error:
                raise UserError(str(error).replace(name, self.case)) from None

    def parse_keywords(
        self, name: str, files: Mapping[str, bytes | Path] | None = None
    ) -> Keywords:
        """Parse the keyword file `name` of `files`, by default those of the unedited case."""
        if name not in self.files:
            raise UserError(f"{self.case}: has no {name}.{suggest_name(name, self.files)}")
        text = decode_for_editing((files or self.files)[name]).removeprefix(_BOM)
        return Keywords(text, Path(self.case, name))

    def _validate_output(self) -> None:
        params = self.params
        if not (params.get_switch("morphology", True) and params.get_number("morfac", 1)):
            raise params.create_error(
                "morphology", "the bed does not move, so it cannot be calibrated."
            )
        if params.get_number("nglobalvar", -1, -1) >= 0 and "zb" not in [
            line.split()[0] for line in params.get_list("nglobalvar")
        ]:
            raise params.create_error("nglobalvar", "must list zb.")
        if params.get_number("tstart", 0) > params.get_number("morstart", 0):
            raise params.create_error(
                "tstart", "the first output must hold the initial bed. Set it to 0."
            )
        self._validate_output_format()

    def _validate_output_format(self) -> None:
        for name, required in (("outputformat", "netcdf"), ("ncfilename", "xboutput.nc")):
            if self.params.get_text(name, required).lower() != required:
                raise self.params.create_error(name, f"must be {required}.")

    def get_case_value(self, name: str) -> float | None:
        file, _, keyword = name.rpartition(":")
        return parse_number(self.parse_keywords(file or PARAMS_NAME).get_text(keyword, ""))

    def _validate_parameter_names(self, names: list[str]) -> None:
        for name in names:
            file, _, keyword = name.rpartition(":")
            keywords = self.parse_keywords(file) if file else self.params
            if not re.fullmatch(r"\w+", keyword, re.ASCII) or (file and keyword not in keywords):
                raise keywords.create_error(keyword, "there is no such keyword.")
            if keyword in keywords and parse_number(keywords.get_text(keyword)) is None:
                raise keywords.create_error(keyword, "is not one number, so it cannot be varied.")
        varied = {name.lower() for name in names}
        if "facua" in varied and all(
            name in varied or name in self.params for name in ("facas", "facsk")
        ):
            raise self.params.create_error("facua", "is ignored when facAs and facSk are both set.")
        if "bedfriccoef" in varied and "bedfricfile" in self.params:
            raise self.params.create_error("bedfricfile", "overrides bedfriccoef.")

    def edit_files(self, values: Mapping[str, float]) -> dict[str, bytes | Path]:
        """Return all files of the case, with the parameter `values` written into them."""
        self._validate_parameter_names(list(values))
        files = dict(self.files)
        for name, value in sorted(values.items()):
            file, _, keyword = name.rpartition(":")
            text = set_keyword(
                decode_for_editing(files[file or PARAMS_NAME]), keyword, format_number(value)
            )
            files[file or PARAMS_NAME] = text.encode(BYTE_ENCODING)
        text = _fit_output_interval(
            fit_numbers(decode_for_editing(files[PARAMS_NAME])), Path(self.case, PARAMS_NAME)
        )
        return {**files, PARAMS_NAME: text.encode(BYTE_ENCODING)}

    def render(self, values: Mapping[str, float]) -> RunSpec:
        files = self.edit_files(values)
        params = self.parse_keywords(PARAMS_NAME, files)
        if self.row_count > 1 or self.has_rounded_grid or get_morphological_scale(params) > 1:
            files |= REVISION_FILE
        return RunSpec(files, {}, self.cost_units)

    def render_smoke_test(self, values: Mapping[str, float]) -> RunSpec:
        intervals = [name for name in ("tintm", "tintp") if name in self.params]
        short_times = dict.fromkeys(["tstop", "tintg", *intervals], self.smoke_test_s)
        if "tsglobal" in self.params or "tsmean" in self.params:
            return self.render(values)
        run = self.render({**values, **short_times, "tstart": 0})
        cost_units = run.cost_units * self.smoke_test_s / self.params.get_number("tstop")
        return RunSpec(run.files, {"records": self.record_count}, cost_units)

    def replace_waves(self, waves: pd.DataFrame) -> Self:
        boundary_type = self.params.get_text("wbctype", self.params.get_text("instat", "")).lower()
        if boundary_type not in ("jonstable", "jons_table", "41", "5"):
            raise self.params.create_error("wbctype", "wave years need jonstable.")
        name = self.params.get_text("bcfile")
        # The peak enhancement, spreading and time step of the first row are retained.
        spectrum_columns = decode_for_editing(self.files[name]).split()[3:7]
        spans_s = np.diff(waves.index) / get_morphological_scale(self.params)
        sea_states = waves[["hs_m", "tp_s", "direction_deg"]].to_numpy()
        rows = np.column_stack([sea_states, np.r_[spans_s, self.params.get_number("tstop")]])
        text = format_rows(
            rows, ["%.3f", "%.3f", "%.1f", *spectrum_columns[:2], "%.0f", spectrum_columns[3]]
        )
        template = copy.copy(self)
        template.files = {**self.files, name: text.encode()}
        return template
