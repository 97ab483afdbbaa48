"""A mock of XBeach: fast, deterministic, and with injectable faults. It has no physics.

Only the standard library is used, so that a thousand calls take seconds.
"""

import hashlib
import os
import signal
import struct
import subprocess
import sys
import time
from pathlib import Path

CONTROL_DIRECTORY = Path(sys.argv[1])
INPUTS = {
    name: Path(name).read_text() for name in ("params.txt", "bed.dep", "tide.txt", "waves.txt")
}
CASE_DIGEST = hashlib.sha256("".join(INPUTS.values()).encode()).hexdigest()[:16]


def select_fault():
    for path in (CONTROL_DIRECTORY / f"always-{CASE_DIGEST}", CONTROL_DIRECTORY / "always-all"):
        if path.exists():
            return path.read_text()
    for path in sorted((CONTROL_DIRECTORY / "faults").iterdir()):
        try:
            path.unlink()
        except FileNotFoundError:
            continue
        fault = path.suffix[1:]
        if fault.startswith("always-"):
            (CONTROL_DIRECTORY / f"always-{CASE_DIGEST}").write_text(
                fault := fault.removeprefix("always-")
            )
        return fault
    return "ok"


def encode_netcdf(dimensions, variables):
    """A classic netCDF file of doubles, without attributes."""

    def encode_name(text):
        return struct.pack(">i", len(text)) + text.encode().ljust(-(-len(text) // 4) * 4, b"\0")

    def encode_header(offset):
        encoded = b"CDF\x01" + struct.pack(">3i", 0, 10, len(dimensions))
        encoded += b"".join(
            encode_name(key) + struct.pack(">i", size) for key, size in dimensions.items()
        )
        encoded += struct.pack(">4i", 0, 0, 11, len(variables))
        for key, (axes, values) in variables.items():
            ids = [list(dimensions).index(axis) for axis in axes]
            fields = [len(ids), *ids, 0, 0, 6, 8 * len(values), offset]
            encoded += encode_name(key) + struct.pack(f">{len(fields)}i", *fields)
            offset += 8 * len(values)
        return encoded

    data = [value for _, values in variables.values() for value in values]
    return encode_header(len(encode_header(0))) + struct.pack(f">{len(data)}d", *data)


def build_output(fault):
    x, bed = (
        [float(word) for word in Path(file_name).read_text().split()]
        for file_name in ("x.grd", "bed.dep")
    )
    level = max(float(line.split()[1]) for line in INPUTS["tide.txt"].splitlines())
    total_water_level = level + 0.4 * max(
        float(line.split()[0]) for line in INPUTS["waves.txt"].splitlines()
    )
    end_time = float(INPUTS["params.txt"].partition("tstop =")[2].split()[0])
    after = [z - 0.3 * (z - level) if level < z < total_water_level else z for z in bed]
    content = encode_netcdf(
        {"nx": len(x), "globaltime": 2, "meantime": 1},
        {
            "globalx": (["nx"], x),
            "globaltime": (["globaltime"], [0, end_time]),
            "hh_max": (["meantime", "nx"], [max(total_water_level - z, 0) for z in after]),
            "hh_min": (["meantime", "nx"], [max(level - z, 0) for z in after]),
            "zb": (
                ["globaltime", "nx"],
                bed + ([float("nan")] * len(x) if fault == "nan" else after),
            ),
        },
    )
    return content[:-100] if fault == "truncated" else content


def main():
    print("Welcome to the mock", flush=True)
    fault = select_fault()
    child_process = subprocess.Popen(["sleep", "600"]) if fault == "hang" else None
    with (CONTROL_DIRECTORY / "calls").open("a") as log:
        log.write(f"{CASE_DIGEST} {fault} {child_process.pid if child_process else os.getpid()}\n")
    if child_process:
        child_process.wait()
    if fault == "wait":
        while not (CONTROL_DIRECTORY / "go").exists():
            time.sleep(0.05)
    if fault == "crash":
        os.kill(os.getpid(), signal.SIGSEGV)
    if fault == "memory":
        sys.exit("Operating system error: Cannot allocate memory")
    if fault == "input":
        Path("XBerror.txt").write_text("File 'tide.txt' not found. Terminating simulation\n")
        sys.exit(1)
    Path("xboutput.nc").write_bytes(build_output(fault))
    Path("XBlog.txt").write_text("End of program xbeach\n")


main()
