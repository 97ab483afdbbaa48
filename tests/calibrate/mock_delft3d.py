"""A mock of d_hydro and wave: replays the recorded hump run that is nearest to its input.

Usage: mock_delft3d.py RECORDINGS FAULT ARGUMENT. It computes no physics.
"""

import csv
import re
import shutil
import sys
import time
from pathlib import Path

RECORDINGS, FAULT, ARGUMENT = Path(sys.argv[1]), sys.argv[2], sys.argv[3]
ECHOES = {
    "Sus": "Suspended sed. multiplication factor",
    "Alfaro": "Alpharol",
    "Gamdis": "Gamdis",
    "ThetSD": r"Uniform dry cell erosion fact\(THETSD\)",
    "SedDia": "  SedD50",
}


def run_flow():
    text = "".join(Path(f"hump.{suffix}").read_text() for suffix in ("mdf", "mor", "sed"))
    values = {key: float(re.search(rf"(?m)^\s*{key}\s*=\s*(\S+)", text)[1]) for key in ECHOES}
    with (RECORDINGS / "ensemble/design.csv").open() as file:
        rows = list(csv.DictReader(file))
    nearest = min(
        rows, key=lambda row: sum((float(row[k]) / v - 1) ** 2 for k, v in values.items())
    )
    diagnosis = (RECORDINGS / "hump/output/tri-diag.hump").read_text()
    for key, label in ECHOES.items() if FAULT != "ignores-values" else ():
        diagnosis = re.sub(rf"(?m)^({label}\s*:).*", rf"\1 {values[key]:.3E}", diagnosis)
    Path("tri-diag.hump").write_text(diagnosis)
    shutil.copyfile(RECORDINGS / f"ensemble/runs/{nearest['run']}/trim-hump.nc", "trim-hump.nc")


is_wave = ARGUMENT.endswith(".mdw")
if is_wave and FAULT == "wave-dies":
    sys.exit("Fortran runtime error: Cannot open file 'missing.grd'")
if not is_wave and FAULT == "flow-dies":
    shutil.copyfile(RECORDINGS / "failures/bad_input/tri-diag.hump", "tri-diag.hump")
    sys.exit(134)
if is_wave or FAULT in ("wave-dies", "hangs"):
    time.sleep(600)
run_flow()
