"""The command line. Commands import their code when called, to keep start-up fast."""

import gc
import sys
from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Argument, Option

from foredune.errors import UserError, describe_os_error
from foredune.studies.registry import STUDIES

app = typer.Typer(
    help="Ensembles of coastal models, turned into dune-erosion forecasts.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
_FORWARD_OPTIONS = {"allow_extra_args": True, "ignore_unknown_options": True}

ProjectDirectory = Annotated[Path, Argument(metavar="DIR", help="The study directory.")]
Force = Annotated[bool, Option("--force", help="Replace existing files.")]
Local = Annotated[bool, Option("--local", help="Run on this machine despite a cluster section.")]
Detach = Annotated[bool, Option("--detach", help="Run in the background, surviving a logout.")]


@app.command("init")
def initialise_project(
    project_directory: ProjectDirectory,
    study: Literal[*STUDIES] = "dune",  # type: ignore[valid-type]
    preset: Literal["demo", "paper"] = "demo",
    force: Force = False,
) -> None:
    """Write a commented config, with synthetic example inputs that run as they are."""
    from foredune.cli.init import create_project

    create_project(project_directory, study, preset, force)


@app.command()
def check(project_directory: ProjectDirectory, local: Local = False) -> None:
    """Check config, inputs and engine, execute one short run, and estimate the cost."""
    from foredune.cli.check import check_project

    check_project(project_directory, local)


@app.command(
    "retry",
    context_settings=_FORWARD_OPTIONS,
    help="Run the failed and missing runs again, and only those.",
)
@app.command(context_settings=_FORWARD_OPTIONS)
def run(
    context: typer.Context,
    project_directory: ProjectDirectory,
    local: Local = False,
    detach: Detach = False,
) -> None:
    """Run the workflow. Targets (study names, figures) and Snakemake options may follow DIR."""
    from foredune.cli.run import run_project

    run_project(project_directory, context.args, local, detach, context.info_name == "retry")


@app.command("status")
def report_status(
    project_directory: ProjectDirectory, as_json: Annotated[bool, Option("--json")] = False
) -> None:
    """Count planned, done, running and failed runs, and estimate the time left."""
    from foredune.cli.status import show_status

    show_status(project_directory, as_json)


@app.command()
def cancel(project_directory: ProjectDirectory) -> None:
    """Stop the driver and its jobs. Finished runs are kept."""
    from foredune.cli.cancel import cancel_project

    cancel_project(project_directory)


@app.command()
def export(
    project_directory: ProjectDirectory,
    run_id: Annotated[str, Argument(metavar="RUN", help="A run's ID, or a prefix of it.")],
    output_directory: Annotated[Path, Argument(metavar="OUT")],
    force: Force = False,
) -> None:
    """Rebuild one run's case directory, to inspect or run manually."""
    from foredune.cli.export import export_run

    export_run(project_directory, run_id, output_directory, force)


@app.command()
def solve(
    cases: Annotated[
        list[Path], Argument(metavar="CASE...", help="Directories with a params.txt.")
    ],
    seed: Annotated[int, Option(min=0, help="Wave phases, for cases without random = 0.")] = 0,
    cores: Annotated[int | None, Option(min=1, help="All by default.")] = None,
    force: Force = False,
) -> None:
    """Run XBeach 1D case directories on the built-in solver, writing xboutput.nc in each."""
    from foredune.cli.solve import solve_cases

    solve_cases(cases, seed, cores, force)


@app.command()
def predict(
    model: Annotated[Path, Argument(metavar="MODEL", help="Such as DIR/results/dune/model.")],
    profiles: Annotated[Path, Option(help="A profile_id,x,z table, or a BMAP or JARKUS survey.")],
    output: Annotated[Path, Option("-o", "--output")],
    storms: Annotated[
        Path | None, Option(help="A storm,hs_m,tp_s,surge_m,duration_h table.")
    ] = None,
    forecast: Annotated[
        list[Path] | None,
        Option(help="Or a time,hs_m,tp_s,level_m table. Repeat it for an agency's files."),
    ] = None,
    settings: Annotated[
        list[str] | None,
        Option(
            "--set",
            metavar="KEY=VALUE",
            help="For the forecast, such as datum_offset_m=0; with a prefix for another table, "
            "such as profiles.x=chainage or storms.ignore_columns=[tide_m].",
        ),
    ] = None,
    sea_level_rise: Annotated[float, Option(help="In metres, on top of every storm.")] = 0,
    hotspots: Annotated[
        bool, Option("--hotspots", help="Rank and plot the profiles, as a forecast always does.")
    ] = False,
    rerun: Annotated[
        int | None,
        Option(
            min=0,
            metavar="N",
            help="Run the N worst profiles, and the flagged ones, on the engine.",
        ),
    ] = None,
    study: Annotated[
        Path | None,
        Option(metavar="DIR", help="Whose engine reruns them. By default the model's own study."),
    ] = None,
    positions: Annotated[Path | None, Option(help="A line,lon,lat table, for the GeoJSON.")] = None,
    site: Annotated[
        str | None, Option(help="The model's profile set whose tide and sediment apply.")
    ] = None,
    units: Annotated[
        Literal["m", "ft"] | None, Option(help="Of the profiles; m for a table.")
    ] = None,
    x_increases: Annotated[
        Literal["landward", "seaward"] | None, Option(help="If both ends are wet.")
    ] = None,
    datum_offset: Annotated[
        float, Option(help="Metres to add to the profiles' z to reach the model's datum.")
    ] = 0,
    force: Force = False,
) -> None:
    """Predict the impact on every profile of every storm, with 90 % intervals."""
    from foredune.cli.predict import PredictionRequest, predict_files
    from foredune.io.config import LinePositionsConfig, ProfileFileConfig

    layout: dict = {"units": units, "x_increases": x_increases, "datum_offset_m": datum_offset}
    located = LinePositionsConfig.model_construct(file=str(positions)) if positions else None
    survey = ProfileFileConfig.model_construct(file=str(profiles), positions=located, **layout)
    sea = storms, forecast or [], settings or []
    request = PredictionRequest(
        model, survey, *sea, output, site, sea_level_rise, hotspots, rerun, study
    )
    predict_files(request, force)


@app.command()
def inspect(
    files: Annotated[
        list[Path], Argument(metavar="FILE...", help="Several are read as one sea-state record.")
    ],
    settings: Annotated[
        list[str] | None,
        Option("--set", metavar="KEY=VALUE", help="A setting for the file, as in the config."),
    ] = None,
    as_json: Annotated[bool, Option("--json")] = False,
) -> None:
    """Report how a file is parsed, what is dropped from it, and which config lines read it."""
    from foredune.cli.inspect import show_inspection

    show_inspection(files, settings or [], as_json)


def main() -> None:
    gc.set_threshold(100_000)  # imports allocate many objects and no garbage
    try:
        app(prog_name="foredune")
    except UserError as error:
        sys.exit(f"Error: {error}")
    except OSError as error:
        prefix = f"{error.filename}: " if error.filename else ""
        sys.exit(f"Error: {prefix}{describe_os_error(error)}.")
    finally:
        gc.freeze()  # skips the garbage collection at exit
