"""Read and verify the output files of runs that Foredune did not execute."""

from pathlib import Path

import xarray as xr

from foredune.engines.delft3d.result import is_map_file, read_map
from foredune.engines.delft3d.runner import raise_for_errors, read_diagnoses, require_finished
from foredune.engines.verification import open_output, read_log
from foredune.engines.xbeach.echo import validate_echoes
from foredune.engines.xbeach.result import read_output, read_verified_output


def read_existing_run(path: Path) -> xr.Dataset:
    """Read the map file `path` of Delft3D-FLOW, Delft3D FM or XBeach, and any logs beside it.

    Returns:
        The bed levels `zb` in metres, with the model's name in the attribute `product`.

    Raises:
        RunError: If the run failed, or its output is incomplete or implausible.
    """
    if diagnoses := read_diagnoses(path.parent, path.stem.removeprefix("trim-")):
        raise_for_errors(diagnoses)
        require_finished(diagnoses)
    with open_output(path) as file:
        is_delft3d, source = is_map_file(file), getattr(file, "source", "")
    if is_delft3d:
        return read_map(path).assign_attrs(product="Delft3D")
    has_case = path.with_name("params.txt").exists()
    is_surfbeat = "surfbeat solver" in source
    if has_case and not is_surfbeat:
        validate_echoes(path.parent, read_log(path.with_name("XBlog.txt")))
    result = read_verified_output(path.parent, path.name) if has_case else read_output(path)
    return result.assign_attrs(product="surfbeat" if is_surfbeat else "XBeach")
