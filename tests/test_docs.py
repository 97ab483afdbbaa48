"""The commands, links and settings in the docs exist. tests/package runs each study's commands."""

import re

import pytest
import typer
import yaml
from pydantic import ValidationError
from support import ROOT, list_documented_commands

from foredune.cli.app import app
from foredune.config.loader import Config

PAGES = [
    str(path.relative_to(ROOT))
    for pattern in ("README.md", "docs/*.md", "validation/*/README.md")
    for path in sorted(ROOT.glob(pattern))
]


@pytest.mark.parametrize("page", PAGES)
def test_commands_and_their_options_exist(page):
    commands = typer.main.get_command(app).commands
    targets = re.findall(r"^([\w-]+):", (ROOT / "Makefile").read_text(), re.MULTILINE)
    for program, subcommand, *arguments in list_documented_commands(page):
        if program == "make":
            assert subcommand in targets
        elif program == "foredune" and subcommand != "--help":
            options = {name for parameter in commands[subcommand].params for name in parameter.opts}
            if not commands[
                subcommand
            ].context_settings:  # the other commands pass options on to Snakemake
                assert {word for word in arguments if word.startswith("-")} <= options
        for path in (subcommand, *arguments):
            if path.startswith(("benchmarks/", "validation/", "tests/")):
                assert (ROOT / path).exists()


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_to_a_file_and_a_heading(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", (ROOT / page).read_text()):
        linked_path = (ROOT / page).parent / name if name else ROOT / page
        assert linked_path.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked_path.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


@pytest.mark.parametrize("page", PAGES)
def test_settings_in_the_examples_exist(page):
    """An example is part of a config, so it may lack settings."""
    for example in re.findall(r"```yaml\n(.*?)```", (ROOT / page).read_text(), re.DOTALL):
        try:
            Config.model_validate(yaml.safe_load(example))
        except ValidationError as error:
            invalid = [
                details
                for details in error.errors()
                if details["type"] not in ("missing", "value_error") or "unknown" in details["msg"]
            ]
            assert not invalid, example
