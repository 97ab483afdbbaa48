"""Small studies and cases for the tests, and the command line as users call it."""

import json
import re
import shlex
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import yaml

from foredune.studies.dune.example import generate_records, write_example

ROOT = Path(__file__).parents[1]
CLI_COMMAND = [sys.executable, "-m", "foredune"]


def run_cli(*arguments, fails=False):
    """Return the command's stdout and stderr. `fails` says whether it must exit with an error."""
    process = subprocess.run([*CLI_COMMAND, *map(str, arguments)], capture_output=True, text=True)
    output = process.stdout + process.stderr
    assert bool(process.returncode) == fails, output
    assert "Traceback" not in output, output
    return output


def get_status(project_directory):
    return json.loads(run_cli("status", project_directory, "--json"))


def wait_until(condition, timeout_s=120):
    deadline = time.monotonic() + timeout_s
    while not (value := condition()):
        assert time.monotonic() < deadline, f"the condition is still false after {timeout_s} s"
        time.sleep(0.05)
    return value


def edit_config(project_directory, **sections):
    """Merge settings into the config; None removes one."""

    def merge_section(section, overrides):
        for key, value in overrides.items():
            if value is None:
                section.pop(key, None)
            elif isinstance(value, dict) and isinstance(section.get(key), dict):
                merge_section(section[key], value)
            else:
                section[key] = value

    path = project_directory / "config/config.yaml"
    config = yaml.safe_load(path.read_text())
    merge_section(config, sections)
    path.write_text(yaml.safe_dump(config))


def write_dune_project(project_directory, hindcasts=None, profiles=40):
    (project_directory / "config").mkdir(parents=True)
    (project_directory / "config/config.yaml").write_text(
        (ROOT / "config/dune-demo.yaml").read_text()
    )
    survey = f"example/profiles-{profiles}.csv"
    write_example(project_directory / survey)
    records = generate_records(4)
    storm_mask = records.time_utc.between("2003-01-01 06:00", "2003-01-01 14:00")
    records.loc[storm_mask, ["hs_m", "tp_s", "direction_deg"]] = 5.5, 11, 290
    records.loc[storm_mask, "level_m"] += 1.5
    records.to_csv(project_directory / "records.csv", index=False)
    station = {
        "waves": [{"file": "records.csv"}],
        "gauge": {"file": "records.csv"},
        "thresholds": {"hs_m": 3, "surge_m": 0.3},
        "caps": {"duration_h": 12},
    }
    dune = {
        "profiles": {"candidates": 7, "typical": 5, "benchmark": 4},
        "storms": {"simulated": 2000, "response": 2, "train": 8, "stride": 1, "benchmark": 8},
        "training": {"members": 3, "paper": {"max_epochs": 150}, "shape": {"steps": 500}},
        "searches": {"depths": [], "batch_sizes": [], "storm_counts": []},
        "risk": {"storms": 100, "resamplings": 10},
        "sea_level_rise_m": [0.5],
        "replicate": False,
        "hindcasts": hindcasts,
    }
    edit_config(
        project_directory,
        stations={"offshore": station},
        profiles={"coast": {"file": survey}},
        dune=dune,
    )
    return project_directory


def use_mock_xbeach(project_directory, **engine):
    """Return the control directory, in which the mock logs its calls and reads its faults."""
    control_directory = project_directory / "mock"
    (control_directory / "faults").mkdir(parents=True)
    command = [sys.executable, "-IS", str(ROOT / "tests/mock_xbeach.py")]
    (control_directory / "xbeach").write_text(
        f'#!/bin/sh\nexec {shlex.join(command)} "$(dirname "$0")"\n'
    )
    (control_directory / "xbeach").chmod(0o755)
    engine = {"binary": "mock/xbeach", "expected_run_s": 0.1, **engine}
    edit_config(project_directory, engines={"xbeach": engine}, dune={"engine": "xbeach"})
    return control_directory


def inject_faults(control_directory, *faults):
    """Each fault affects one future attempt. `always-FAULT` affects every attempt at that run."""
    for fault in faults:
        (control_directory / "faults" / f"{time.time_ns()}.{fault}").touch()


def read_mock_calls(control_directory):
    """Return one row for each call of the mock: case digest, injected fault and PID."""
    path = control_directory / "calls"
    rows = [line.split() for line in path.read_text().splitlines()] if path.exists() else []
    return pd.DataFrame(rows, columns=["case", "outcome", "pid"])


def write_case(case_directory, extra="", **changes):
    """A dune on a plane beach under half an hour of storm. A keyword set to None is omitted."""
    case_directory.mkdir(parents=True)
    x = np.r_[np.arange(0, 300, 4.0), np.arange(300, 400, 1.0)]
    np.savetxt(case_directory / "x.grd", x[None])
    np.savetxt(
        case_directory / "bed.dep", np.interp(x, [0, 20, 340, 355, 399], [-8, -8, 2, 9, 9])[None]
    )
    (case_directory / "waves.txt").write_text("3 9 270 3.3 10 900 1\n" * 3)
    (case_directory / "tide.txt").write_text("0 1.5\n4000 1.9\n")
    keywords = {
        "wavemodel": "surfbeat", "wbctype": "jonstable", "bcfile": "waves.txt", "random": 0,
        "nx": x.size - 1, "ny": 0, "vardx": 1, "posdwn": -1, "xfile": "x.grd", "depfile": "bed.dep",
        "thetamin": -90, "thetamax": 90, "dtheta": 180, "tideloc": 1, "zs0file": "tide.txt",
        "morfac": 5, "tstop": 1800, "tintg": 900, **changes,
    }  # fmt: skip
    lines = [f"{name} = {value}" for name, value in keywords.items() if value is not None]
    (case_directory / "params.txt").write_text("\n".join([*lines, extra, ""]))
    return case_directory


def list_documented_commands(page):
    """Return the commands in the code blocks and inline code of `page`, without comments."""
    text = (ROOT / page).read_text()
    programs = r"(?:foredune|python|make|pytest) [^`\n#]+"
    matches = re.findall(rf"^\s*({programs})|`({programs})`", text, re.MULTILINE)
    return [shlex.split(block or inline) for block, inline in matches]
