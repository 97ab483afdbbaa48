"""Foredune: the workflow's table of contents."""

from snakemake.utils import min_version

min_version("9.27")


configfile: "config/config.yaml"


include: "workflow/rules/common.smk"
include: "workflow/rules/ensemble.smk"


for study in CONFIG.studies:

    include: f"workflow/rules/{get_package_name(study)}.smk"


include: "workflow/rules/results.smk"


rule all:
    localrule: True
    default_target: True
    input:
        [getattr(rules, study).input for study in CONFIG.studies],


rule figures:
    """Redraw every figure and report from the gathered tables. It needs no runs or inputs."""
    localrule: True
    params:
        **define_step("workflow.studies:write_reports", studies=list(CONFIG.studies)),
    script:
        "workflow/scripts/step.py"


# Each job writes its output to work/logs, and its time and memory to work/costs.
add_log_directives(workflow)
