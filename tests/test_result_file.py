"""A damaged stored result is detected, with or without a checksum."""

from pathlib import Path

import numpy as np
import pytest
import xarray as xr

from foredune.engines.base import build_bed_history
from foredune.ensemble import result_file
from foredune.ensemble.result_file import read_result, write_result
from foredune.ensemble.run_store import DamagedResultError
from foredune.errors import UserError
from foredune.studies.calibrate.models import bed_levels

LEGACY_PROFILE = Path(__file__).parent / "formats/1/result.nc"


def create_map_result():
    y, x = np.mgrid[:4, :6] * 10.0
    beds = np.array([x / 10 - 3 + change for change in (0, 0.25, 0.55)])
    return build_bed_history(np.arange(3.0), beds, x, y, np.full(x.shape, 100.0))


def assert_damaged(path, content):
    path.write_bytes(content)
    with pytest.raises(DamagedResultError):
        read_result(path)


def test_every_flipped_byte_and_truncation_is_detected(tmp_path):
    path, result = tmp_path / "run.nc", create_map_result()
    write_result(path, result)
    assert np.array_equal(read_result(path)[0]["zb"], result.zb)
    assert xr.load_dataset(path).equals(result)
    content = path.read_bytes()
    for index in range(len(content)):
        assert_damaged(path, content[:index] + bytes([content[index] ^ 1]) + content[index + 1 :])
    for size in range(0, len(content), 13):
        assert_damaged(path, content[:size])


@pytest.mark.parametrize("block_size", [512, 4096])
def test_a_zeroed_block_or_truncation_of_a_legacy_profile_is_detected(tmp_path, block_size):
    content = LEGACY_PROFILE.read_bytes()
    for start in range(0, len(content), block_size):
        end = min(start + block_size, len(content))
        assert_damaged(tmp_path / "run.nc", content[:start] + bytes(end - start) + content[end:])
        assert_damaged(tmp_path / "run.nc", content[:start])


@pytest.mark.parametrize("name", ["zb", "x", "area", "time"])
def test_a_legacy_map_opens_unless_a_variable_is_zeroed(tmp_path, name):
    path, result = tmp_path / "run.nc", create_map_result().assign_attrs(format_version=1)
    result.to_netcdf(path, engine="scipy")
    content, values = path.read_bytes(), read_result(path)[0][name].tobytes()[-48:]
    assert_damaged(path, content.replace(values, bytes(len(values))))


@pytest.mark.parametrize(
    ("name", "cells", "value", "message"),
    [
        ("zb", np.s_[-1, 20:25], 3, "offshore island"),
        ("sustained_depth", np.s_[:575], 0, "water depths"),
    ],
)
def test_an_implausible_legacy_profile_is_rejected(tmp_path, name, cells, value, message):
    result = xr.load_dataset(LEGACY_PROFILE, engine="scipy")
    result[name][cells] = value
    result.to_netcdf(tmp_path / "run.nc", engine="scipy")
    with pytest.raises(DamagedResultError, match=message):
        read_result(tmp_path / "run.nc")


def test_a_later_format_is_rejected_and_not_taken_for_damage(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(result_file, "FORMAT_VERSION", 99)
        write_result(tmp_path / "run.nc", create_map_result())
    with pytest.raises(UserError, match="format version 99"):
        read_result(tmp_path / "run.nc")


def test_a_programming_error_is_not_taken_for_damage(tmp_path, monkeypatch):
    write_result(tmp_path / "run.nc", create_map_result())
    monkeypatch.setattr(bed_levels.BedLevelSeries, "from_arrays", None)
    with pytest.raises(TypeError):
        bed_levels.read_bed_levels(str(tmp_path / "run.nc"))
    assert (tmp_path / "run.nc").exists()
