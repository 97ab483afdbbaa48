"""Synthetic files in the agencies' formats, and real samples."""

import gzip
import zipfile

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st
from readers.agency_files import (
    BULK_HEADER,
    NAP_DESCRIPTION,
    NDBC_HEADER,
    format_bulk_rows,
    format_dia,
    format_noos,
)

from foredune.cli.inspection.detection import inspect_files
from foredune.errors import UserError
from foredune.io.config import GaugeRecordConfig, WaveRecordConfig
from foredune.io.records.daily_waves import read_daily_waves
from foredune.io.records.reader import read_levels, read_waves


def read_level_dict(file, **settings):
    series = read_levels(GaugeRecordConfig(file=file, **settings))
    return {f"{time:%y%m%d %H}": round(value, 4) for time, value in series.items()}


def read_wave_dict(file, **settings):
    table = read_waves(WaveRecordConfig(file=file, **settings)).round(4).fillna(-1)
    return {f"{time:%y%m%d %H}": tuple(row) for time, *row in table.itertuples()}


EXPECTED_LEVELS = {"210702 00": 0.1, "210702 01": -0.2, "210702 02": 0.3}
MEASURED_EXPORT = BULK_HEADER + format_bulk_rows([10, -20, 30])


@pytest.mark.parametrize(
    "text",
    [
        BULK_HEADER
        + format_bulk_rows([1, 2, 3], "WATHTBRKD")
        + format_bulk_rows([10, -20, "30,0"]),
        BULK_HEADER
        + format_bulk_rows([1, 2, 3], method="Astronomische waterhoogte")
        + format_bulk_rows([10, -20, 30]),
        BULK_HEADER
        + format_bulk_rows([1, 2, 3], method="Verwachting uit model")
        + format_bulk_rows([10, -20, 30]),
        MEASURED_EXPORT.replace("TIJD;", "TIJD (MET/CET);").replace("_ CODE", "_CODE"),
        BULK_HEADER.replace("WAARNEMINGTIJD", "REFERENTIE;WAARNEMINGTIJD (MET/CET)")
        + format_bulk_rows([10, -20, 30]).replace(":00;", ":00;;"),
        MEASURED_EXPORT.replace("\n", "\r")
        + format_bulk_rows([11, -20, 30], method="Tweede sensor"),
        BULK_HEADER + format_bulk_rows([10, -20, 30, 55, 56], quality={4: "Hiaat waarde", 5: "71"}),
        BULK_HEADER + format_bulk_rows([10, -20, 30, 999999999, 99999808, -999, 5000]),
        "Datum;Tijd;Parameter;Locatie;Meting;Verwachting;Astronomisch getijden;Eenheid;\n"
        + "".join(
            f"2-7-2021;0{hour}:00:00;Waterhoogte {NAP_DESCRIPTION};Alpha;{value};77;66;cm;\n"
            for hour, value in enumerate([10, -20, 30, ""], 2)
        ),
        f"Datum;Tijd (NL tijd);Locatie;Waterhoogte verwachting in {NAP_DESCRIPTION};"
        f"Waterhoogte in {NAP_DESCRIPTION}\n"
        + "".join(f"02-07-2021;0{h}:00;Alpha;77;{v}\n" for h, v in enumerate([10, -20, 30], 2)),
        "[IDT;*DIF*;A;;20220101]\n" + format_dia("10/0:-20/25:\n30/0:"),
        format_dia("10/0:-20/0:30/0:0/99:", "20210702;0100;20210702;0400;60;min"),
        format_dia("1/0:2/0:3/0:", code="WATHTBRKD")
        + format_dia("20210702;0100;10/0:\n20210702;0200;-20/0:", "20210702;0100;20210702;0200")
        + "[RKS]\nTYD;20210702;0300;20210702;0300;10;min\n[WRD]\n30/0:",
        format_dia("10/0:-20/0:30/0:").replace("PAR;WATHTE;Naam;J", "GHD;WATHTE\nPAR;NVT"),
        format_noos([1, 2, 3], "waterlevel_astro") + format_noos([0.1, -0.2, 0.3, "N/A", 9999]),
        format_noos([1, 2, 3], source="a_model") + format_noos([-999, 0.1, -0.2, 0.3], zone="MET"),
        '"Date","Time (GMT)","Predicted (m)","Preliminary (m)","Verified (m)"\n'
        '"2021/07/02","00:00","5","0.15","0.1"\n"2021/07/02","01:00","5","-","-0.2"\n'
        '"2021/07/02","02:00","5","0.3","-"\n"2021/07/02","03:00","5","-","-"\n',
        "time,water_level\nUTC,cm\n"
        + "".join(f"2021-07-02T0{h}:00:00Z,{v}\n" for h, v in enumerate([10, -20, 30])),
        "Year,Month,Day,Hour (UTC),Level (m NAP)\n2021,7,2,0,.1\n2021,7,2,1,-.2\n2021,7,2,2,.3\n",
        "Date;Time (UTC+2);wl_cm\n2021-07-02;2:00;10\n2021-07-02;3:00;-20\n2021-07-02;4:00;30\n",
    ],
)
def test_measured_level_is_read_in_metres_and_utc_without_settings(write_file, text):
    assert read_level_dict(write_file(text)) == EXPECTED_LEVELS


COOPS_API = "Date Time, Water Level, Sigma, O or I (for verified), F, R, L, Quality \n"
COOPS_API += "2021-07-01 19:00,1,0,0,0,0,0,v\n2021-07-01 20:00,2,0,0,0,0,1,p\n"
COOPS_API += "2021-07-01 21:00,9,0,0,0,1,0,p\n2021-07-01 22:00,,,1,1,1,1,p\n"
COOPS_LOCAL_TIME = "Date,Time (LST/LDT),Predicted (m),Preliminary (m),Verified (m)\n"
COOPS_LOCAL_TIME += "".join(f"2021/11/07,0{h}:00,5,-,{v}\n" for v, h in enumerate([0, 1, 1, 2]))


@pytest.mark.parametrize(
    ("text", "settings", "message"),
    [
        (
            BULK_HEADER + format_bulk_rows([1, 2], "WATHTBRKD"),
            {},
            r"no measured water level.*predicted tide",
        ),
        (
            BULK_HEADER + format_bulk_rows([1, 2], "WATHTBRKD"),
            {"level": "WATHTBRKD"},
            "holds predicted tide",
        ),
        ("Date Time, Prediction\n2021-07-02 00:00,1\n", {"utc_offset_h": 0}, "predicted tide"),
        (format_noos([1, 2], source="a_model"), {}, r"To use waterlevel \(a_model\), set `level`"),
        (format_noos([1, 2], zone="None"), {}, "has no time zone"),
        (format_noos([1, 2]), {"utc_offset_h": 1}, r"is not in UTC\+1"),
        (
            MEASURED_EXPORT + format_bulk_rows([1, 2], station="Beta"),
            {},
            "several stations.*Alpha, Beta",
        ),
        (MEASURED_EXPORT, {"station": "Beta"}, "no station 'Beta', only Alpha"),
        (MEASURED_EXPORT + format_bulk_rows([1, 2], datum="MSL"), {}, "several datums"),
        (MEASURED_EXPORT + format_bulk_rows([90, 90, 90]), {}, "line 5.*occurs twice"),
        (MEASURED_EXPORT, {"units": "m"}, "is not in m"),
        (
            BULK_HEADER + format_bulk_rows([100, 200, 300], unit="m"),
            {},
            "line 2.*outside -20 to 20 m",
        ),
        (format_dia("10/0:-20/0:"), {}, "line 11: has 2 values, where its TYD line needs 3"),
        (format_dia("10/0:\n2x/0:3/0:"), {}, "line 12, column WATHTE: '2x' is not a number"),
        (COOPS_API, {"units": "ft"}, "has no time zone"),
        (COOPS_API, {"utc_offset_h": -5}, "state the units"),
        (COOPS_LOCAL_TIME, {"utc_offset_h": -5}, "set time_zone"),
        ("202107020000 0.1\n202107020100 0.2\n", {}, r"`columns`, such as \[time, level\]"),
    ],
)
def test_ambiguous_or_invalid_level_record_is_rejected(write_file, text, settings, message):
    with pytest.raises(UserError, match=message):
        read_level_dict(write_file(text), **settings)


def test_config_supplies_station_datum_units_and_zone(write_file):
    combined = write_file(
        BULK_HEADER
        + format_bulk_rows([1, 2], station="Beta")
        + format_bulk_rows([3, 4], datum="MSL")
        + MEASURED_EXPORT
    )
    assert read_level_dict(combined, station="alpha", datum="NAP") == EXPECTED_LEVELS
    feet = read_level_dict(write_file(COOPS_API), units="ft", utc_offset_h=-5)
    assert feet == {"210702 00": 0.3048, "210702 01": 0.6096}
    autumn = read_level_dict(write_file(COOPS_LOCAL_TIME), time_zone="America/New_York")
    assert autumn == {f"211107 0{hour + 4}": hour for hour in range(4)}


@pytest.mark.parametrize(
    "text",
    [
        NDBC_HEADER
        + "1996 07 02 00 00 10 1.00 8.00 5 99 99.00\n1996 07 02 01 00 10 2.00 9 5 999 99.00\n"
        "1996 07 02 02 00 10 99.00 99.00 99.00 999 99.00\n",
        NDBC_HEADER + "1996 07 02 02 00 10 MM MM MM MM MM\n1996 07 02 01 00 MM 2.0 9 MM MM MM\n"
        "1996 07 02 00 00 10 1.0 8 MM MM MM\n",
        "YY MM DD hh WD WVHT DPD APD MWD\n96 07 02 00 10 01.00 08.00 5 999\n"
        "YYYY MM DD hh mm WD WVHT DPD APD MWD TIDE\n1996 07 02 01 00 10 2 9 5 999\n",
    ],
)
def test_every_ndbc_layout_is_read_plain_or_gzipped(tmp_path, write_file, text):
    (tmp_path / "b.txt.gz").write_bytes(gzip.compress(text.encode()))
    expected = {"960702 00": (1, 8, -1), "960702 01": (2, 9, -1)}
    assert (
        read_wave_dict(write_file(text)) == read_wave_dict(str(tmp_path / "b.txt.gz")) == expected
    )


def test_yearly_files_are_joined_only_for_one_station(tmp_path, write_file):
    last, first = "2020 12 31 23 00 1 1 8 5 350 99\n", "2021 01 01 01 00 1 3 8 5 10 99\n"
    names = [
        write_file(NDBC_HEADER + last, "41001h2020.txt"),
        write_file(NDBC_HEADER + last + first, "41001h2021.txt"),
    ]
    expected = {"201231 23": (1, 8, 350), "210101 00": (2, 8, 0), "210101 01": (3, 8, 10)}
    assert read_wave_dict(names[::-1]) == read_wave_dict(str(tmp_path / "*.txt")) == expected
    assert WaveRecordConfig(file=str(tmp_path / "*.txt")).files == names
    write_file(NDBC_HEADER + first.replace("2021", "2022"), "41002h2022.txt")
    with pytest.raises(UserError, match=r"several stations.*41001, 41002"):
        read_wave_dict(str(tmp_path / "*.txt"))
    with pytest.raises(UserError, match=r"notes\.txt: found no significant wave height"):
        read_wave_dict([*names, write_file("time_utc,wind\n2020-01-01,3\n", "notes.txt")])


def test_per_quantity_files_are_joined_and_mean_period_requires_tp_factor(write_file):
    heights = write_file(
        BULK_HEADER + format_bulk_rows([100, 200], "Hm0") + format_bulk_rows([1, 1], "H1/3"),
        "heights.csv",
    )
    mean = write_file(
        format_dia("5/0:6/0:7/0:", code="Tm02", unit="s", station="Alpha"), "mean.dia"
    )
    peak = write_file(
        BULK_HEADER
        + format_bulk_rows(["0,125", "0,1"], "Fp", "Hz")
        + format_bulk_rows([270, 280], "Th0", "graad")
    )
    assert read_wave_dict([heights, peak]) == {"210702 00": (1, 8, 270), "210702 01": (2, 10, 280)}
    assert read_daily_waves(WaveRecordConfig(file=[heights, peak])).tp_s.tolist() == [9]
    with pytest.raises(UserError, match=r"no peak period.*Tm02 \(mean period\)"):
        read_wave_dict([heights, mean])
    with pytest.raises(UserError, match=r"Tm02 is a mean period\. Set tp_factor"):
        read_wave_dict([heights, mean], tp="Tm02")
    assert read_wave_dict([heights, mean], tp="Tm02", tp_factor=1.2)["210702 01"] == (2, 7.2, -1)


@pytest.mark.parametrize(
    ("row", "columns"),
    [
        ("20210713{:02}00,1.50, 8.00,270.0", ["time_utc"]),
        ("  20210713{:02}00   1,50   8,00   270,0 ", ["time_utc"]),
        ("13/07/2021 {:02}:00 1.5 8 270", ["date", "time_utc"]),
        ("2021\t7\t13\t{}\t1.5\t8\t270", ["year", "month", "day", "hour_utc"]),
    ],
)
def test_headerless_record_uses_configured_columns(write_file, row, columns):
    file = write_file("% a title\n" + "\n".join(map(row.format, range(2))))
    waves = read_wave_dict(file, columns=[*columns, "hs_m", "tp_s", "direction_deg"])
    assert waves == {"210713 00": (1.5, 8, 270), "210713 01": (1.5, 8, 270)}


def make_era5_dataset(time="valid_time"):
    """Return a grid with a distinct wave height in each cell, and land in the south-east."""
    heights = np.array([[1, 2, 3], [4, 5, np.nan]]) * np.ones((3, 1, 1))
    dimensions = (time, "latitude", "longitude")
    fields = {"swh": (heights, "m"), "pp1d": (heights * 0 + 9, "s"), "mwp": (heights * 0 + 6, "s")}
    fields["mwd"] = heights * 0 + 300, "Degree true"
    coordinates = {"latitude": [40.5, 40], "longitude": [286, 286.5, 287]}
    return xr.Dataset(
        {name: (dimensions, values, {"units": units}) for name, (values, units) in fields.items()},
        {time: pd.date_range("2021-07-02", periods=3, freq="h"), **coordinates},
    )


def test_era5_position_selects_nearest_wet_cell(tmp_path):
    file, old = str(tmp_path / "new.nc"), make_era5_dataset("time")
    make_era5_dataset().to_netcdf(file)
    assert read_wave_dict(file, position=(-73.45, 40.1))["210702 02"] == (5, 9, 300)
    assert read_wave_dict(file, position=(-72.95, 40.2))["210702 02"] == (3, 9, 300)
    for settings, message in (({}, "Choose a point"), ({"position": (40, -73)}, "no water within")):
        with pytest.raises(UserError, match=message):
            read_wave_dict(file, **settings)
    early = old.time > old.time[0]
    old = xr.concat([old.where(~early), old.where(early)], pd.Index([1, 5], name="expver"))
    packed = {"dtype": "int16", "scale_factor": 0.01, "_FillValue": -32767}
    old.to_netcdf(tmp_path / "old.nc", encoding={"swh": packed})
    assert read_wave_dict(str(tmp_path / "old.nc"), position=(286, 40)) == read_wave_dict(
        file, position=(286, 40)
    )
    old.rename(expver="number").to_netcdf(tmp_path / "members.nc")
    with pytest.raises(UserError, match="several values along 'number'"):
        read_wave_dict(str(tmp_path / "members.nc"), position=(286, 40))
    make_era5_dataset().drop_vars("pp1d").isel(latitude=0, longitude=0).to_netcdf(
        tmp_path / "mean.nc"
    )
    with pytest.raises(UserError, match=r"mwp \(mean period\)"):
        read_wave_dict(str(tmp_path / "mean.nc"))


def test_era5_precipitation_is_not_read_as_peak_period(tmp_path, write_file):
    point = make_era5_dataset().isel(latitude=0, longitude=0)
    point["tp"] = (point.swh / 1000).assign_attrs(units="m")
    point.to_netcdf(tmp_path / "era5.nc")
    for file in (str(tmp_path / "era5.nc"), write_file(point.to_dataframe().to_csv())):
        assert read_wave_dict(file)["210702 02"] == (1, 9, 300)
    with pytest.raises(UserError, match="found no peak period"):
        read_wave_dict(write_file(point.drop_vars("pp1d").to_dataframe().to_csv()))


def test_zip_archive_members_are_read_as_one_record(tmp_path, monkeypatch):
    def write_zip(name, files):
        with zipfile.ZipFile(tmp_path / name, "w", zipfile.ZIP_DEFLATED) as archive:
            for member, content in files.items():
                archive.writestr(member, content)
        return str(tmp_path / name)

    make_era5_dataset().to_netcdf(tmp_path / "wave.nc")
    make_era5_dataset()[["swh"]].rename(swh="tp").to_netcdf(tmp_path / "oper.nc")
    cds = write_zip("cds.nc", {n: (tmp_path / n).read_bytes() for n in ("oper.nc", "wave.nc")})
    assert read_wave_dict(cds, position=(286, 40))["210702 02"] == (4, 9, 300)
    assert inspect_files([tmp_path / "cds.nc"], {}).kind == "wave record"
    export = {
        "a.csv": MEASURED_EXPORT.replace("\n", "\r"),
        "a.pdf": "%PDF",
        "__MACOSX/._a.csv": "\0",
    }
    assert read_level_dict(write_zip("a.zip", export)) == EXPECTED_LEVELS
    with pytest.raises(UserError, match=r"b\.zip/b\.nc: cannot be read as netCDF"):
        read_level_dict(write_zip("b.zip", {"b.nc": (tmp_path / "wave.nc").read_bytes()[:999]}))
    monkeypatch.setattr("foredune.io.tables.text.MAX_INPUT_BYTES", 100)
    with pytest.raises(UserError, match="over the limit"):
        read_level_dict(str(tmp_path / "a.zip"))


def test_ndbc_netcdf_is_read_and_stations_are_not_joined(tmp_path):
    names = {"swh": "wave_height", "pp1d": "dominant_wpd", "mwd": "mean_wave_dir"}
    buoy = make_era5_dataset("time").rename(names).drop_vars(["latitude", "longitude"])
    buoy = buoy.isel(latitude=[0], longitude=[0])
    buoy.assign_attrs(station="41001").to_netcdf(tmp_path / "a.nc")
    buoy.assign_attrs(platform_code="K2").to_netcdf(tmp_path / "b.nc")
    assert read_wave_dict(str(tmp_path / "a.nc"))["210702 02"] == (1, 9, 300)
    with pytest.raises(UserError, match=r"several stations.*41001, K2"):
        read_wave_dict(str(tmp_path / "*.nc"))


def test_flagged_netcdf_values_are_dropped(tmp_path):
    def make_surface_variable(values, **attributes):
        return ("TIME", "DEPTH"), np.c_[np.full(3, np.nan), values], attributes

    buoy = {
        "VHM0": make_surface_variable([1, 2, 9], units="m"),
        "VHM0_QC": make_surface_variable([1, 1, 4]),
    }
    buoy["VTPK"] = make_surface_variable([8, 8, 8], units="s")
    buoy["heading"] = make_surface_variable([90] * 3, standard_name="sea_surface_wave_to_direction")
    coordinates = {"LATITUDE": [50.0], "LONGITUDE": [1.0]}
    times = pd.date_range("2021-07-02", periods=3, freq="h")
    xr.Dataset(buoy, {"TIME": times, **coordinates}).to_netcdf(tmp_path / "buoy.nc")
    assert read_wave_dict(str(tmp_path / "buoy.nc")) == {
        "210702 00": (1, 8, 270),
        "210702 01": (2, 8, 270),
    }


@hypothesis_settings(max_examples=10)
@given(st.lists(st.integers(-500, 800), min_size=2, max_size=20))
def test_every_layout_gives_the_same_levels(tmp_path_factory, centimetres):
    span = f"20210702;0100;20210702;{len(centimetres):02}00;60;min"
    items = "".join(f"{value}/0:" + "\n" * (value % 2) for value in centimetres)
    path = tmp_path_factory.mktemp("layouts") / "record"
    for text in (
        BULK_HEADER + format_bulk_rows(centimetres),
        format_dia(items, span),
        format_noos(np.divide(centimetres, 100)),
    ):
        path.write_text(text)
        assert read_level_dict(str(path)) == {
            f"210702 {h:02}": v / 100 for h, v in enumerate(centimetres)
        }


LAYOUTS = [
    MEASURED_EXPORT,
    format_dia("10/0:-20/0:30/0:"),
    format_noos([1, 2, 3]),
    COOPS_API,
    COOPS_LOCAL_TIME,
]
LAYOUTS.append(NDBC_HEADER + "2021 07 02 00 00 1 1 8 5 9 1\n2021 07 02 01 00 1 1 8 5 9 2\n")


@pytest.mark.parametrize("text", LAYOUTS)
@hypothesis_settings(max_examples=15)
@given(st.integers(0, 999), st.integers(0, 30), st.text('09-/:;,."#[ \n\0é', max_size=3))
def test_corrupt_file_is_read_or_raises_user_error(
    tmp_path_factory, text, offset, deleted_count, inserted
):
    path, offset = tmp_path_factory.getbasetemp() / "damaged", offset % len(text)
    path.write_text(text[:offset] + inserted + text[offset + deleted_count :])
    try:
        assert all(abs(level) <= 20 for level in read_level_dict(str(path)).values())
    except UserError as error:
        assert str(error).startswith(str(path))


def test_real_samples_match_each_other_and_their_sources(reference_data_directory):
    directory = reference_data_directory / "data/netherlands/formats"
    names = ("20200608_069_20200507.csv", "NVT_WATHTE_SCHE_20200507.csv")
    archive, chart = (read_level_dict(str(directory / name)) for name in names)
    assert len(combined := archive.keys() & chart.keys()) == 23
    assert all(archive[hour] == chart[hour] for hour in combined)  # though their clocks differ
    hoek = read_level_dict(str(directory.parent / "hoek_van_holland_1976_1994/HOEKVHLD_obs19.txt"))
    assert (len(hoek), max(hoek.values()), max(hoek, key=hoek.get)[:6]) == (166_560, 2.94, "760103")
    assert read_level_dict(str(directory / "CO-OPS_8727520_wl.csv"))["240926 00"] == round(
        3.72 * 0.3048, 4
    )
    assert read_level_dict(str(next(directory.glob("*.noos"))))["180101 00"] == 2.5
    assert len(read_wave_dict(str(directory / "46097h201908qc.txt"))) == 743
    assert (
        len(read_wave_dict(str(directory / "reduced_testdata_weather.nc"), position=(13.7, 54.6)))
        == 28
    )


def test_native_noaa_files_give_the_series_that_was_derived_from_them(reference_data_directory):
    directory = reference_data_directory / "data/profiles/new_york_bight"
    derived = pd.read_csv(directory / "hourly_2002_2022.csv", index_col=0, parse_dates=True)
    gauge = GaugeRecordConfig(
        file=str(directory / "native/tide_data_2012.csv"), units="ft", utc_offset_h=-5
    )
    assert (read_levels(gauge) - derived.wl_sandy_hook).abs().max() < 0.006
    buoy = read_waves(WaveRecordConfig(file=str(directory / "native/44017h2002.txt")))
    assert (buoy.hs_m - derived.hs_44017).abs().max() < 0.006


def test_mean_period_named_as_peak_period_is_rejected(reference_data_directory):
    file = str(next((reference_data_directory / "data/netherlands/ijmuiden_2005_2014").iterdir()))
    with pytest.raises(UserError, match="looks like a mean period"):
        read_wave_dict(file, utc_offset_h=1, drop_impossible=True)
