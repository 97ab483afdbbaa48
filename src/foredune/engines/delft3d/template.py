"""Render runs from a user's Delft3D model."""

import posixpath
from collections.abc import Mapping
from math import inf
from pathlib import Path
from typing import Self

import netCDF4
import numpy as np
import pandas as pd

from foredune.engines.case_directory import REVISION_FILE
from foredune.engines.delft3d.grid import (
    SPHERICAL_MESSAGE,
    has_spherical_coordinates,
    validate_cartesian_grid,
)
from foredune.engines.delft3d.input_file import KeywordAddress
from foredune.engines.delft3d.inputs import MAP_INTERVAL, Delft3DInputs, get_mdf_address
from foredune.engines.delft3d.keywords import edit_files, get_parameter_name, locate_parameter
from foredune.engines.delft3d.smoke_test import shorten_flow_run, shorten_fm_run
from foredune.engines.parameters import KROON_PARAMETERS
from foredune.engines.text import (
    BYTE_ENCODING,
    decode_for_editing,
    format_rows,
    parse_number,
)
from foredune.ensemble.manifest import RunSpec
from foredune.errors import UserError

_MAX_SMOKE_TEST_COST_UNITS = 3e6  # cells times time steps: about 30 s
_WAVE_COST_FACTOR = 3  # assumed slowdown of a run with WAVE; expected_run_s overrides it


def _validate_flow_settings(inputs: Delft3DInputs) -> None:
    master = inputs.master
    for keyword in ("Itdate", "MNKmax", "Tstart", "Tstop", "Dt", "Flmap"):
        if not master.is_aligned(get_mdf_address(keyword)):
            raise master.create_error(
                get_mdf_address(keyword),
                "Delft3D misreads it unless its = is in the same column as on line 1.",
            )
    for _, keyword, _ in master.entries:
        is_path = keyword.startswith(("fil", "restid"))
        if is_path and master.get_text(get_mdf_address(keyword)).startswith(".."):
            raise master.create_error(
                get_mdf_address(keyword), "lies outside the case directory, which alone is copied."
            )
    step_count = inputs.get_output_schedule_s("Flmap")[1] / max(inputs.get_seconds("Dt"), 1e-9)
    if step_count < 1 or abs(step_count - round(step_count)) > 1e-6 * step_count:
        raise master.create_error(
            get_mdf_address("Flmap"), "its interval must be a multiple of Dt."
        )
    if inputs.wave_name and "dioconfig.ini" not in inputs.files:
        raise master.create_error(
            get_mdf_address("WaveOL"), "FLOW with WAVE needs dioconfig.ini in the case directory."
        )


def _enable_netcdf_map(inputs: Delft3DInputs) -> Delft3DInputs:
    """Return `inputs` with the .mdf edited, if necessary, to write its map file as netCDF."""
    master, changes = inputs.master, {}
    if "map" not in (netcdf_files := master.get_text(get_mdf_address("FlNcdf"))).lower():
        changes[get_mdf_address("FlNcdf")] = f"#{f'map {netcdf_files}'.strip()}#"
    if "Y" not in (switches := master.get_text(get_mdf_address("SMhydr")) or "Y").upper():
        changes[get_mdf_address("SMhydr")] = f"#Y{switches[1:]}#"  # all N writes no map file
    if not changes:
        return inputs
    content = master.edit_values(changes).encode(BYTE_ENCODING)
    return Delft3DInputs(inputs.case, {**inputs.files, inputs.master_name: content})


def _validate_grid(inputs: Delft3DInputs) -> None:
    address = KeywordAddress("geometry", "NetFile") if inputs.is_fm else get_mdf_address("Filcco")
    name = inputs.resolve_name(inputs.master.get_text(address))
    if (content := inputs.files.get(name)) is None:
        return
    if not inputs.is_fm:
        validate_cartesian_grid(decode_for_editing(content), Path(inputs.case, name))
        return
    memory = content if isinstance(content, bytes) else None
    try:
        with netCDF4.Dataset(name if memory else str(content), memory=memory) as file:
            is_spherical = has_spherical_coordinates(file)
    except OSError:  # FM reports an unreadable net file itself
        return
    if is_spherical:
        raise inputs.master.create_error(address, SPHERICAL_MESSAGE)


def _validate_first_map(inputs: Delft3DInputs) -> None:
    """Require the initial bed in the map file, and a known time from it to the first map."""
    elapsed_s = inputs.to_morphological_s(inputs.map_schedule_s[0])
    if (inputs.is_fm and elapsed_s) or (inputs.is_hot_start and elapsed_s == inf):
        raise inputs.master.create_error(
            MAP_INTERVAL if inputs.is_fm else get_mdf_address("Flmap"),
            "the first map must be written before the bed moves. Start the maps with the run.",
        )


class Delft3DTemplate:
    def __init__(
        self, case: str, files: dict[str, bytes | Path], has_expected_run_s: bool = False
    ) -> None:
        self.has_expected_run_s, self.inputs = has_expected_run_s, Delft3DInputs(case, files)
        inputs, mor = self.inputs, self.inputs.mor
        if inputs.is_fm:  # exclude its output directory, whose name is configurable
            output = posixpath.dirname(inputs.map_name) + "/"
            is_separate = not inputs.master_name.startswith(output) and output != "/"
            inputs.files = {
                name: content
                for name, content in files.items()
                if name != inputs.map_name and not (is_separate and name.startswith(output))
            }
            if not has_expected_run_s:
                raise UserError(f"{case}: for a Delft3D FM model, set the engine's expected_run_s.")
        else:
            _validate_flow_settings(inputs)
            inputs = self.inputs = _enable_netcdf_map(inputs)
        if not mor.is_on(switch := inputs.get_effective_mor_address("MorUpd")):
            raise mor.create_error(switch, "the bed does not move unless this is true.")
        _validate_grid(inputs)
        _validate_first_map(inputs)
        self.start, self.duration_s = inputs.start, inputs.duration_s
        first, step, _ = inputs.map_schedule_s
        self.record_count = round((inputs.last_map_s - first) / (step or 1)) + 1
        if not self.duration_s:
            raise mor.create_error(
                inputs.get_effective_mor_address("MorStt"),
                "the last map is written before the bed moves.",
            )

    def get_case_value(self, name: str) -> float | None:
        location = locate_parameter(self.inputs, name)[0]
        file, parameter_name = (
            self.inputs.get_file(location.file),
            get_parameter_name(self.inputs, location),
        )
        if location.address in file or not parameter_name or self.inputs.is_fm:
            return file.get_value(location.address)
        return KROON_PARAMETERS[parameter_name].default

    def _estimate_cost_units(self, seconds: float) -> float:
        inputs = self.inputs
        if inputs.is_fm:
            return 1.0
        cell_count = np.prod(
            [
                parse_number(word) or 1
                for word in inputs.master.get_words(get_mdf_address("MNKmax"))[:3]
            ]
        )
        return (
            float(cell_count)
            * seconds
            / inputs.get_seconds("Dt")
            * (_WAVE_COST_FACTOR if inputs.wave_name else 1)
        )

    def render(self, values: Mapping[str, float]) -> RunSpec:
        inputs = self.inputs
        cost_units = self._estimate_cost_units(
            inputs.get_seconds("Tstop") - inputs.get_seconds("Tstart")
        )
        revision = (
            REVISION_FILE if inputs.is_hot_start or inputs.get_date_override("Tstart") else {}
        )
        return RunSpec({**inputs.files, **edit_files(inputs, values), **revision}, {}, cost_units)

    def render_smoke_test(self, values: Mapping[str, float]) -> RunSpec:
        inputs = Delft3DInputs(
            self.inputs.case, {**self.inputs.files, **edit_files(self.inputs, values)}
        )
        if inputs.is_fm:
            span_s, shortened_files = shorten_fm_run(inputs)
        else:
            max_span_s = _MAX_SMOKE_TEST_COST_UNITS / self._estimate_cost_units(1)
            span_s, shortened_files = shorten_flow_run(inputs, max_span_s)
        return RunSpec(
            {**inputs.files, **shortened_files},
            {"records": self.record_count},
            self._estimate_cost_units(span_s),
        )

    def replace_waves(self, waves: pd.DataFrame) -> Self:
        """Rewrite the wavecon files, whose time is morphological time divided by `MorFac`."""
        inputs, files = self.inputs, dict(self.inputs.files)
        names = [name for name in files if name.lower().startswith("wavecon.")]
        if not names or inputs.morfac is None:
            raise UserError(
                f"{inputs.case}: wave years need a wavecon file and a constant MorFac. Give your "
                "own files under calibrate.forcing.variants instead."
            )
        seconds = inputs.morphology_start_s + waves.index.to_numpy() / inputs.morfac
        sea_states = waves[["hs_m", "tp_s", "direction_deg"]].to_numpy()
        ends = [
            min(inputs.get_seconds("Tstart"), seconds[0] - 60),
            inputs.get_seconds("Tstop") + 60,
        ]
        times = np.r_[ends[0], seconds, max(ends[1], seconds[-1] + 60)]
        rows = np.column_stack([times / 60, np.vstack([sea_states[0], sea_states, sea_states[-1]])])
        for name in names:
            table = [line.split() for line in decode_for_editing(files[name]).splitlines()]
            constant_columns = next(
                (row[4:8] for row in table if len(row) >= 8 and "*" not in row[0]), []
            )
            if len(constant_columns) < 4 or None in map(parse_number, constant_columns):
                raise UserError(f"{inputs.case}/{name}: has no row of eight numbers.")
            body = format_rows(rows, ["%.3f %.3f %.3f %.1f", *constant_columns])
            files[name] = f"BL01\n{len(rows)} 8\n{body}".encode()
        return type(self)(inputs.case, files, self.has_expected_run_s)
