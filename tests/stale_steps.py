"""The step of stale_workflow.smk."""

from pathlib import Path

CALLS = []
EDITS = {}  # output name: the text that replaces the survey while that output is made


def append_suffix(input_path: Path, suffix: str, output_path: Path):
    CALLS.append(output_path.stem)
    output_path.write_text(input_path.read_text() + suffix)
    if text := EDITS.pop(output_path.stem, None):
        Path("survey {1}.csv").write_text(text)
