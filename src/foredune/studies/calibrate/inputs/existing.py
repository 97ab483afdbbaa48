"""The design table and output files of runs that the user made."""

from pathlib import Path

import numpy as np

from foredune.engines.existing import read_existing_run
from foredune.ensemble.failures import RunError
from foredune.errors import UserError
from foredune.io.tables.table import read_table
from foredune.studies.calibrate.config import MAX_RUNS, ExistingRunsConfig, PriorConfig
from foredune.studies.calibrate.models.bed_levels import BedLevelSeries


def read_design(
    existing: ExistingRunsConfig, priors: dict[str, PriorConfig]
) -> dict[str, dict[str, float]]:
    """Return the parameter values by run name."""
    fields = {f"value of {name}": [name] for name in priors}
    table = read_table(
        Path(existing.design), {"run": ["run", "run_id", "name", "id"], **fields}, settings=existing
    )
    run_names, values = table.get_text("run"), {}
    table.reject_rows("run", run_names.duplicated(), "occurs twice")
    table.reject_rows(
        "run", np.arange(run_names.size) >= MAX_RUNS, f"is past the limit of {MAX_RUNS:,} runs"
    )
    for field, (name, prior) in zip(fields, priors.items(), strict=True):
        assert prior.low is not None and prior.high is not None
        values[name], margin = table.parse_numbers(field), 1e-3 * (prior.high - prior.low)
        outside = (values[name] < prior.low - margin) | (values[name] > prior.high + margin)
        table.reject_rows(field, outside, f"is outside its prior, {prior.low:g} to {prior.high:g}")
    return {
        run_name: {name: float(column[row]) for name, column in values.items()}
        for row, run_name in enumerate(run_names[: existing.first])
    }


def read_output_file(path: str) -> BedLevelSeries:
    try:
        result = read_existing_run(Path(path))
    except RunError as error:
        raise UserError(f"{path}: {error}") from None
    arrays = {str(name): variable.values for name, variable in result.variables.items()}
    return BedLevelSeries.from_arrays(path, arrays, result.attrs)
