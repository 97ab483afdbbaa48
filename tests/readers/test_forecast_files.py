"""Forecasts from synthetic files in the agencies' formats."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from readers.agency_files import BULK_HEADER, NAP_DESCRIPTION, format_bulk_rows, format_noos

from foredune.errors import UserError
from foredune.io.records.forecast_files import ForecastFilesConfig, read_forecast

EXPECTED = [[1, 8, 0.5], [2, 8, 1.5], [3, 8, 1]]
HEIGHTS = format_noos([1, 2, 3], "wave_height", "swan", station="buoy")
PERIODS = format_noos([8, 8, 8], "wave_period_tp", "swan", station="buoy")
WAVES = format_noos([5, 5, 5], "wave_height_hm0", station="buoy") + HEIGHTS + PERIODS
LEVELS = format_noos([0.5, 1.5, 1], source="dcsm")
TIDE, SURGE = (
    format_noos([0.1] * 3, f"waterlevel_{component}", "dcsm") for component in ("astro", "surge")
)


def format_chart(parameter, unit, expected):
    return "Datum;Tijd;Parameter;Locatie;Meting;Verwachting;Astronomisch getijden;Eenheid;\n" + (
        "".join(
            f"2-7-2021;0{hour}:00:00;{parameter};Alpha;77;{value};;{unit};\n"
            for hour, value in enumerate(expected, 2)
        )
    )


@pytest.fixture
def read_from_texts(write_file):
    def read_texts(*texts, **settings):
        files = [write_file(text, f"part{index}") for index, text in enumerate(texts)]
        return read_forecast(ForecastFilesConfig(file=files, **{"datum_offset_m": 0} | settings))

    return read_texts


def get_rows(forecast):
    return forecast.members["forecast"].round(4).to_numpy().tolist()


@pytest.mark.parametrize(
    ("texts", "settings"),
    [
        ([WAVES, TIDE + format_noos([2, 2, 2]) + LEVELS + SURGE], {}),
        ([WAVES + LEVELS], {}),
        ([WAVES, format_noos([0, 1, 0.5], source="dcsm")], {"datum_offset_m": 0.5}),
        ([WAVES, format_noos([0.5, 1.5, 1])], {"level": "waterlevel"}),
        (
            [
                WAVES,
                BULK_HEADER
                + format_bulk_rows([1, 2, 3])
                + format_bulk_rows([50, 150, 100], method="Verwachting"),
            ],
            {},
        ),
        (
            [
                format_chart(
                    "Significante golfhoogte in het spectrale domein", "cm", [100, 200, 300]
                ),
                format_chart("Golffrequentie bij maximum energiespectrum", "mHz", [125] * 3),
                format_chart(f"Waterhoogte {NAP_DESCRIPTION}", "cm", [50, 150, 100]),
            ],
            {},
        ),
        (
            [
                "time,hs_m,tp_s\n2021-07-02 03:00,1,8\n2021-07-02 05:00,3,8\n",
                f"Datum;Tijd (NL tijd);Locatie;Waterhoogte in {NAP_DESCRIPTION};"
                f"Waterhoogte verwachting in {NAP_DESCRIPTION}\n"
                "02-07-2021;02:00;A;7;50\n02-07-2021;03:00;A;;150\n02-07-2021;04:00;A;;100\n",
            ],
            {"utc_offset_h": 3},
        ),
        (
            [HEIGHTS, format_noos([4, 4, 4], "wave_period_tm10", "swan", station="buoy"), LEVELS],
            {"tp": "wave_period_tm10 (swan)", "tp_factor": 2},
        ),
        (
            [WAVES + format_noos([3, 3, 3], source="dcsm", station="buoy") + LEVELS],
            {"station": ["buoy", "alpha"]},
        ),
    ],
)
def test_forecast_waves_and_level_are_joined_in_utc(read_from_texts, texts, settings):
    forecast = read_from_texts(*texts, **settings)
    assert (get_rows(forecast), forecast.warnings) == (EXPECTED, ())
    assert "from 2021-07-02 00:00 to 2021-07-02 02:00 UTC" in forecast.sources[-1]


@pytest.mark.parametrize(
    ("texts", "settings", "message"),
    [
        ([WAVES, TIDE + SURGE], {}, r"no expected water level.*predicted tide.*surge"),
        ([WAVES, format_noos([1, 2, 3], source="dcsm_astro")], {}, "no expected water level"),
        ([WAVES, format_noos([1, 2, 3])], {}, "only if `level` names it"),
        ([WAVES, TIDE], {"level": "waterlevel_astro (dcsm)"}, "holds predicted tide"),
        ([WAVES, SURGE], {"level": "waterlevel_surge (dcsm)"}, "holds surge"),
        ([WAVES, LEVELS], {"level": "waterlevel (dcsn)"}, "Did you mean"),
        ([WAVES, LEVELS + format_noos([1, 1, 1], source="other")], {}, "several levels"),
        ([WAVES, LEVELS], {"datum_offset_m": None}, "set datum_offset_m"),
        ([WAVES, LEVELS], {"station": "beta"}, "no station 'beta'"),
        ([WAVES, LEVELS, SURGE], {}, "part2: has no wave height, period or level"),
        ([HEIGHTS, LEVELS], {}, "no peak period"),
        ([LEVELS], {}, "no significant wave height"),
        ([WAVES, LEVELS.replace("20210702", "20210703")], {}, "share no time"),
        ([WAVES, format_noos([1, "N/A", 1], source="dcsm")], {}, r"part1.*gap of 2 h"),
        (["time,hs_m,tp_s,surge_m\n2021-07-02,1,8,1\n"], {}, "no column 'level_m'"),
    ],
)
def test_incomplete_or_ambiguous_forecast_is_rejected(read_from_texts, texts, settings, message):
    with pytest.raises(UserError, match=message):
        read_from_texts(*texts, **settings)


def test_peak_outside_the_common_period_gives_a_warning(read_from_texts):
    forecast = read_from_texts(WAVES, format_noos([0.5, 1.5, 1, "N/A", 3], source="dcsm"))
    assert get_rows(forecast) == EXPECTED
    assert "highest level_m, at 2021-07-02 04:00" in forecast.warnings[0]


def test_ensemble_table_needs_no_zone_and_takes_an_offset(read_from_texts):
    text = "".join(f"2021-07-02 0{h}:00,{name},2,8,{h}\n" for h in (1, 0) for name in "ab")
    members = read_from_texts("time,member,hs_m,tp_s,level_m\n" + text, datum_offset_m=0.5).members
    assert {name: list(member.level_m) for name, member in members.items()} == dict.fromkeys(
        "ab", pytest.approx([0.5, 1.5])
    )


def test_netcdf_on_two_grids_gives_the_total_level_and_zos_only_by_name(tmp_path):
    def write_netcdf(name, step, **fields):
        times = pd.date_range("2021-07-02", "2021-07-02 02:00", freq=f"{step}h")
        grid = {"time": times, "latitude": [52, 52 + step / 10], "longitude": [4, 4.1]}
        unit = {name: {"units": "s" if name == "VTPK" else "m"} for name in fields}
        maps = {n: (list(grid), np.tile(v, (2, 2, 1)).T, unit[n]) for n, v in fields.items()}
        xr.Dataset(maps, grid).to_netcdf(tmp_path / name)
        return str(tmp_path / name)

    def read_with_waves(level_file, **settings):
        files = [write_netcdf("waves.nc", 2, VHM0=[1.0, 3], VTPK=[8.0, 8]), level_file]
        return read_forecast(
            ForecastFilesConfig(file=files, position=(4, 52.1), datum_offset_m=0, **settings)
        )

    level = [0.5, 1.5, 1]
    assert (
        get_rows(
            read_with_waves(write_netcdf("a.nc", 1, ocean_tide=[1.0] * 3, total_sea_level=level))
        )
        == EXPECTED
    )
    assert get_rows(read_with_waves(write_netcdf("b.nc", 1, zos=level), level="zos")) == EXPECTED
    with pytest.raises(UserError, match="includes the tide only in some models"):
        read_with_waves(write_netcdf("b.nc", 1, zos=level))
