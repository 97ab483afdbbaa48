"""Step: verify the runs that the user made, and copy their bed levels to result files."""

import shutil
from collections import Counter
from pathlib import Path

from foredune.engines.existing import read_existing_run
from foredune.ensemble.failures import FailureReason, RunError
from foredune.ensemble.result_file import write_result
from foredune.errors import UserError
from foredune.io.files import write_json
from foredune.studies.calibrate.config import ExistingRunsConfig, PriorConfig
from foredune.studies.calibrate.inputs.existing import read_design
from foredune.studies.calibrate.models.bed_levels import END_TOLERANCE


def import_runs(
    existing: ExistingRunsConfig,
    priors: dict[str, PriorConfig],
    max_failed_share: float,
    result_directory: Path,
    output_path: Path,
    stage: str,
) -> None:
    if is_proposed := stage == "proposed":
        existing = existing.model_copy(update={"design": existing.proposed, "first": None})
    shutil.rmtree(result_directory, ignore_errors=True)
    result_directory.mkdir(parents=True)
    design = read_design(existing, priors)
    result_paths = {name: result_directory / f"{index}.nc" for index, name in enumerate(design)}
    failures, end_times, products = {}, {}, set()
    for name, result_path in result_paths.items():
        try:
            result = read_existing_run(Path(existing.get_output_file(name)))
        except RunError as error:
            failures[name] = error.reason, error.detail
        else:
            write_result(result_path, result)
            end_times[name] = float(result.time[-1])
            products.add(result.attrs["product"])

    # A killed run leaves a valid file, so only the other runs reveal that it is truncated.
    duration = max(end_times.values(), default=0)
    failures |= {
        name: (FailureReason.INCOMPLETE_OUTPUT, f"output ends at {end:g} of {duration:g} s")
        for name, end in end_times.items()
        if end < duration * (1 - END_TOLERANCE)
    }
    if len(failures) > max_failed_share * len(design):
        failed_names = [name for name in design if name in failures]
        counts = Counter(failures[name][0] for name in failed_names)
        raise UserError(
            f"{existing.design}: {len(failures)} of {len(design)} runs cannot be used "
            f"({', '.join(f'{total} {reason}' for reason, total in counts.items())}), such as "
            f"{existing.get_output_file(failed_names[0])}: {': '.join(failures[failed_names[0]])}. "
            f"Fix them, or raise runs.max_failed_share (now {max_failed_share:g})."
        )
    stage_runs = [  # the fields of `StageRun`
        (
            name,
            {"values": values, "member": -1 if is_proposed else index},
            str(result_paths[name]),
            failures.get(name),
        )
        for index, (name, values) in enumerate(design.items())
    ]
    engine = f"{' and '.join(sorted(products))} (existing output files)"
    write_json(output_path, {"engine": engine, "members": stage_runs})
