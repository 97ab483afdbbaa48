"""A small study on the real step mechanism. Its steps run in the test's process, for speed."""

from types import SimpleNamespace

from foredune.errors import UserError
from foredune.workflow.snakemake_hooks import add_log_directives, install_hooks
from foredune.workflow.steps import define_step, run_step

install_hooks()
SOURCE = "survey {1}.csv"
TABLES = [f"results/toy/tables/{name}.csv" for name in ("first", "second")]


def validate_inputs(studies):
    if "toy" in studies:
        raise UserError(f"{SOURCE} does not exist")


def describe_step(suffix):
    function = {"function": "stale_steps:append_suffix", "code": config.get("code", "1")}
    return define_step("errors:", suffix=suffix) | function


def run_in_process(job):
    names = ("rule", "threads", "resources", "wildcards", "input", "output", "params", "log")
    try:
        run_step(SimpleNamespace(config=config["foredune"], **{name: job[name] for name in names}))
    except SystemExit as error:  # in a thread it would never reach Snakemake's scheduler
        raise UserError(error.code) from None


rule all:
    input:
        "results/toy/provenance.json",


checkpoint first:
    input:
        input_path=SOURCE,
    output:
        output_path=TABLES[0],
    params:
        **describe_step(config.get("suffix", "a")),
    run:
        run_in_process(locals())


rule second:
    input:
        input_path=lambda wildcards: checkpoints.first.get().output[0],
    output:
        output_path=TABLES[1],
    params:
        **describe_step("!"),
    run:
        run_in_process(locals())


rule provenance:
    input:
        products=TABLES,
    output:
        output_path="results/toy/provenance.json",
    params:
        **define_step(
            "workflow.provenance:record_provenance",
            study="toy",
            config={},
            engine=None,
            contents=lambda wildcards: {SOURCE: ""},
        ),
    run:
        run_in_process(locals())


add_log_directives(workflow)
