"""Hand a rule's named values to the function that its params name."""

from foredune.workflow.steps import run_step

run_step(snakemake)  # noqa: F821 (Snakemake provides it)
