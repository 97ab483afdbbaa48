"""Editing a Delft3D model, and rejecting values that it would ignore."""

import re
from pathlib import Path

import pandas as pd
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st

from foredune.engines.case_directory import REVISION_FILE
from foredune.engines.delft3d.config import Delft3DConfig
from foredune.engines.delft3d.input_file import InputFile, KeywordAddress
from foredune.engines.delft3d.inputs import Delft3DInputs
from foredune.engines.delft3d.keywords import edit_files, locate_parameter
from foredune.engines.delft3d.template import Delft3DTemplate
from foredune.engines.parameters import KROON_PARAMETERS
from foredune.ensemble.manifest import write_files
from foredune.errors import UserError

MODEL = {
    "config.xml": "<!-- <mdfFile>old.mdf</mdfFile> --><mdfFile>a.mdf</mdfFile>",
    "a.mdf": """Ident  = #Delft3D-FLOW#
Runtxt = #D\xfcne#
MNKmax = 10 20 1
Itdate = #2020-01-01#
Tunit  = #M#
Tstart = 60
Tstop  = 400
Dt     = 0.5
Sub2   = # CW#
Roumet = #C#
Ccofu  = 65
Ccofv  = 65
Filsed = #a.sed#
Filmor = #a.mor#
Flmap  = 60 100 400
Roller = #Y#
FlNcdf = #map#
""",
    "a.mor": """[MorphologyFileInformation]
   FileVersion = 02.00
[Morphology]
   MorFac = 24   [-] scale
   MorStt = 60   [min]
   MorUpd = true
   Sus    = 1.0  [-] factor (range 0.3-2)
[Output]
   Dm = true
""",
    "a.sed": """[SedimentFileInformation]
   FileVersion = 02.00
[SedimentOverall]
   IopSus = 0
[Sediment]
   SedTyp = mud
   FacDSS = 1.0
[Sediment]
   SedTyp = sand
   SedDia = 2e-4 [m]
   FacDSS = 1.0
""",
    "wavecon.a": "* a comment\nBL01\n1 8\n0 1 6 270 4 0 0 0\n",
}
MID_RANGE_VALUES = {name: (p.low + p.high) / 2 for name, p in KROON_PARAMETERS.items()}


def load_template(old="", new=""):
    files = {name: text.replace(old, new).encode("latin-1") for name, text in MODEL.items()}
    return Delft3DTemplate("case", files)


def test_only_the_named_values_change():
    files = (
        load_template().render({"f_sus": 0.35, "gamma": 0.6, "fac_dss": 0.8, "theta_sd": 1}).files
    )
    texts = {name: content.decode("latin-1") for name, content in files.items()}
    assert texts["a.mdf"] == MODEL["a.mdf"] + "Gamdis = 0.6\n"
    assert texts["a.mor"] == MODEL["a.mor"].replace("1.0  [-]", "0.35  [-]").replace(
        "[Output]", "ThetSD = 1\n[Output]"
    )
    assert texts["a.sed"] == MODEL["a.sed"].removesuffix("1.0\n") + "0.8\n"


def test_the_duration_ends_with_the_last_map():
    assert load_template().duration_s == 24 * (360 - 60 - 60) * 60
    assert str(load_template().start) == "2020-01-01 01:00:00"


@pytest.mark.parametrize(
    ("old", "new", "values", "message"),
    [
        ("Roumet = #C#", "Roumet = #M#", {"chezy": 60}, "Chezy"),
        ("Roumet = #C#", "Roumet = #C#\nFilrgh = #a.rgh#", {"Ccofu": 60}, "Filrgh"),
        ("Roumet = #C#", "Filedy = #a.edy#", {"diffusivity": 1}, "Filedy"),
        ("Roller = #Y#", "Roller = #N#", {"a.mdf:Ccofv": 1, "alpha_rol": 1}, "roller"),
        ("# CW#", "# C #", {"f_bed_w": 1}, "no waves"),
        ("IopSus = 0", "IopSus = 1", {"fac_dss": 0.8}, "IopSus"),
        ("MorUpd", "ISlope = 1\nMorUpd", {"alpha_bs": 2}, "ISlope"),
        ("SedDia", "SedD50 = 2e-4\nSedDia", {"a.sed:SedDia": 3e-4}, "SedD50 overrides"),
        ("SedDia", "SedD90 = 3e-4\nSedDia", {"d50": 3.5e-4}, "not from"),
        ("2e-4 [m]", "#d50.dep#", {"d50": 3e-4}, "not a number"),
        ("= 1.0  [-]", "=  [-]", {"f_sus": 0.5}, "not a number"),
        ("= mud", "= sand", {"d50": 3e-4}, r"Sediment\[1\]/SedDia"),
        ("", "", {"theta_sd": 2}, "not from 0 to 1"),
        ("", "", {"d50": 0.25}, "not from"),
        ("", "", {"a.mor:MorFak": 2}, "Did you mean 'MorFac'"),
        ("", "", {"a.sed:FacDSS": 1}, "occurs 2 times"),
        ("", "", {"f_sus": 1, "a.mor:Sus": 0.5}, "set twice"),
        ("MorUpd = true", "MorUpd = true\nBedUpd = false", {}, "BedUpd: the bed does not move"),
        ("MorUpd", "BedUpdStt = 9\nMorUpd", {"a.mor:MorStt": 5}, "BedUpdStt is set"),
        ("MorUpd = true", "", {}, "does not move"),
        ("Tstop  = 400", "Tstop =400", {}, "same column"),
        ("Roumet = #C#", "Restid = #../trim-b#", {}, "outside the case directory"),
        ("60 100 400", "60 0.7 400", {}, "multiple of Dt"),
        ("Roumet = #C#", "Fildep = #../a.dep#", {}, "outside the case directory"),
        ("02.00", "01.00", {}, "02.00 or later"),
    ],
)
def test_values_that_delft3d_would_ignore_are_rejected(old, new, values, message):
    with pytest.raises(UserError, match=message):
        load_template(old, new).render(values)


@given(st.floats(1e-9, 1e9), st.sampled_from(["\n", "\r\n"]), st.booleans(), st.sampled_from("AbZ"))
def test_an_edit_reads_back_and_keeps_the_line_ends(value, line_ending, has_last_break, keyword):
    text = (
        line_ending.join(["[S]", " a\t=\t1 [-] a = 2", "A = 3", "* Z = 4", "b = #5#"])
        + line_ending * has_last_break
    )
    address = KeywordAddress("s", keyword)
    edited = InputFile(text, Path("a.mor")).edit_values({address: repr(value)})
    assert InputFile(edited, Path("a.mor")).get_value(address) == value
    assert edited.count(line_ending) == edited.count("\n")
    assert edited.endswith(line_ending) == has_last_break
    assert "A = 3" in edited


def test_a_wave_year_is_compressed_by_the_morphological_factor():
    waves = pd.DataFrame({"hs_m": [1, 2], "tp_s": 7, "direction_deg": 280}, [0.0, 86400.0])
    rows = load_template().replace_waves(waves).render({}).files["wavecon.a"].decode().splitlines()
    assert rows[1] == "4 8"
    assert rows[4].split() == ["180.000", "2.000", "7.000", "280.0", "4", "0", "0", "0"]


def test_bedupdstt_replaces_morstt():
    assert (
        load_template("MorUpd", "BedUpdStt = 120\nMorUpd").duration_s == 24 * (360 - 60 - 120) * 60
    )


def test_only_a_hot_start_from_a_map_gets_new_run_ids():
    hot_start = load_template("Roller", "Restid = #spinup#\nRoller")
    assert hot_start.render({}).files.keys() - MODEL.keys() == REVISION_FILE.keys()
    from_restart_file = Delft3DTemplate("case", {**hot_start.inputs.files, "tri-rst.spinup": b""})
    assert from_restart_file.render({}).files.keys() - MODEL.keys() == {"tri-rst.spinup"}


def test_restart_map_is_copied_and_other_output_is_not(tmp_path):
    (tmp_path / "a.mdf").write_text("Restid = #trim-spinup#\n")
    for name in ("trim-spinup.dat", "trim-spinup.def", "trim-a.dat"):
        (tmp_path / name).touch()
    names = list(Delft3DConfig(case=str(tmp_path)).list_case_paths())
    assert names == ["a.mdf", "trim-spinup.dat", "trim-spinup.def"]


def list_copied_files(case_directory, mdf_lines, extra_files, **settings):
    """Return the names in `extra_files` that a run's copy of the model holds."""
    texts = {**MODEL, "a.mdf": MODEL["a.mdf"] + mdf_lines, **extra_files}
    write_files({name: text.encode("latin-1") for name, text in texts.items()}, case_directory)
    files = Delft3DConfig(case=str(case_directory), **settings).load_template().render({}).files
    return sorted(files.keys() & extra_files.keys())


@pytest.mark.parametrize(
    ("restart_id", "expected", "excluded"),
    [
        ("trim-b", ["trim-b.nc"], ["trim-a.nc", "trim-c.nc"]),
        ("trim-b", ["trim-b.dat", "trim-b.def"], ["trim-b.nc"]),
        ("trim-b", ["tri-rst.trim-b"], ["trim-b.nc"]),
        ("old/trim-b", ["old/trim-b.dat", "old/trim-b.def"], ["old/trih-b.dat"]),
        ("trim-a", [], ["trim-a.nc"]),
    ],
)
def test_only_the_restart_file_that_flow_reads_is_copied(tmp_path, restart_id, expected, excluded):
    extra_files = dict.fromkeys(expected + excluded, "")
    assert list_copied_files(tmp_path, f"Restid = #{restart_id}#\n", extra_files) == expected


def test_com_files_are_copied_only_for_offline_waves(tmp_path):
    files = dict.fromkeys(["com-a-001.dat", "com-a-001.def", "com-a.dat", "com-a.def"], "")
    mpi = {"launcher": "srun", "cores_per_run": 2}
    assert list_copied_files(tmp_path, "", files) == ["com-a.dat", "com-a.def"]
    assert list_copied_files(tmp_path, "", files, **mpi) == list(files)
    assert list_copied_files(tmp_path, "Snelli = #Y#\n", files, **mpi) == []


def test_config_file_selects_one_of_several_models(tmp_path):
    files = {"b.xml": "<mdfFile>b.mdf</mdfFile>", "b.mdf": MODEL["a.mdf"], "rtc.xml": "<rtc/>"}
    with pytest.raises(UserError, match=r"b\.xml, config\.xml name different .* config_file"):
        list_copied_files(tmp_path, "", files)
    assert list_copied_files(tmp_path, "", files, config_file="config.xml") == ["b.mdf", "rtc.xml"]
    template = Delft3DConfig(case=str(tmp_path), config_file="b.xml").load_template()
    assert Delft3DInputs("", template.render({}).files).map_name == "trim-b.nc"
    with pytest.raises(UserError, match=r"Did you mean 'config\.xml'"):
        list_copied_files(tmp_path, "", files, config_file="confg.xml")


@pytest.mark.parametrize(
    ("original", "expected"),
    [
        ("", "FlNcdf = #map#\n"),
        ("FlNcdf = #his# a comment\n", "FlNcdf = #map his# a comment\n"),
        ("[Extra]\nFlNcdf = #map#\n", "FlNcdf = #map#\n[Extra]\nFlNcdf = #map#\n"),
        ("FlNcdf = #MAP#\nSMhydr = #NNNNN#\n", "FlNcdf = #MAP#\nSMhydr = #YNNNN#\n"),
    ],
)
def test_netcdf_map_output_is_enabled_in_the_copy(original, expected):
    template = load_template("FlNcdf = #map#\n", original)
    assert template.render({}).files["a.mdf"].endswith(f"Roller = #Y#\n{expected}".encode())
    smoke_test = Delft3DInputs("", template.render_smoke_test({}).files)
    assert "map" in smoke_test.master.get_text(KeywordAddress("", "FlNcdf")).lower()


def test_spherical_grid_is_rejected():
    files = load_template("Roller", "Filcco = #a.grd#\nRoller").inputs.files
    with pytest.raises(UserError, match=r"a\.grd: the grid is spherical"):
        Delft3DTemplate("case", {**files, "a.grd": b"* note\nCoordinate System = Spherical\n"})


def load_fm_template(time="", interval="600", net_units="m"):
    net = xr.Dataset({"mesh2d_node_x": ("node", [4.0, 4.1], {"units": net_units})})
    mdu = (
        "[geometry]\nNetFile = a_net.nc\n[sediment]\nMorFile = a.mor\nSedFile = a.sed\n[time]\n"
        f"RefDate = 20200101\nTStart = 0\nTStop = 7000\n{time}\n"
        f"[output]\nMapInterval = {interval}\n"
    )
    texts = {**MODEL, "config.xml": "<mdfFile>a.mdu</mdfFile>", "a.mdu": mdu}
    files = {name: text.encode("latin-1") for name, text in texts.items()}
    return Delft3DTemplate(
        "case", {**files, "a_net.nc": bytes(net.to_netcdf(engine="scipy"))}, True
    )


def test_fm_time_keywords():
    assert load_fm_template().duration_s == 24 * (7000 - 60)
    assert load_fm_template(interval="600 0 3000").duration_s == 24 * (3000 - 60)
    assert load_fm_template(interval="600 0 9000").duration_s == 24 * (7000 - 60)
    dated = load_fm_template("StartDateTime = 20200102060000\nStopDateTime = 20200103", "60 0 0")
    assert (str(dated.start), dated.duration_s) == ("2020-01-02 06:00:00", 24 * (18 * 3600 - 60))
    assert dated.render({}).files.keys() > REVISION_FILE.keys()
    smoke_test = Delft3DInputs("", dated.render_smoke_test({}).files)
    assert smoke_test.last_map_s - smoke_test.get_seconds("Tstart") == 3000
    with pytest.raises(UserError, match="first map must be written before the bed moves"):
        load_fm_template(interval="600 1200")
    with pytest.raises(UserError, match="NetFile: the grid is spherical"):
        load_fm_template(net_units="degrees_east")


def test_a_smoke_test_is_ten_steps_long():
    text = load_template().render_smoke_test({}).files["a.mdf"].decode("latin-1")
    assert "Tstop  = 65\n" in text
    assert "Flmap  = 60 5 65\n" in text


@pytest.mark.parametrize(
    ("cell_counts", "smoothing", "expected_stop", "expected_smoothing"),
    [
        ("10 20", 60, 125, 60),
        ("10 20", 340, 400, 340),  # never beyond the model's own Tstop
        ("900 900", 60, 65, 4.5),  # too expensive to extend
        ("900 900", 2, 65, 2),
        ("900 900", 500, 65, 500),  # the full run aborts too
    ],
)
def test_smoke_test_covers_the_smoothing_time(
    cell_counts, smoothing, expected_stop, expected_smoothing
):
    template = load_template("10 20 1", f"{cell_counts} 1\nTlfsmo = {smoothing}")
    inputs = Delft3DInputs("", template.render_smoke_test({}).files)
    assert inputs.last_map_s == inputs.get_seconds("Tstop") == 60 * expected_stop
    assert inputs.get_seconds("Tlfsmo") == 60 * expected_smoothing


def test_smoke_test_has_no_fourier_or_print_time_after_its_stop():
    files = load_template("Roller", "Filfou = #a.fou#\nPrmap  = 60 200\n  400\nRoller").inputs.files
    fourier = b"* wl 1 2\r\nwl 100.0 4e2 0 1.0 0.0 max\r\n uv\t60 400 2 1.0 0.0 1\r\n"
    shortened = Delft3DTemplate("case", {**files, "a.fou": fourier}).render_smoke_test({}).files
    assert shortened["a.fou"] == b"* wl 1 2\r\nwl 60 65 0 1.0 0.0 max\r\n uv 60 65 2 1.0 0.0 1\r\n"
    assert b"Filfou = #a.fou#\nRoller" in shortened["a.mdf"]


def test_smoke_test_of_a_coupled_model_keeps_the_coupling_interval(reference_data_directory):
    case = reference_data_directory / "delft3d/hump_wave/input"
    run = Delft3DConfig(case=str(case)).load_template().render_smoke_test({})
    inputs = Delft3DInputs("", run.files)
    assert inputs.get_seconds("Tlfsmo") == 3600
    assert inputs.get_output_schedule_s("Flpp") == (0, 3600, 7200)


def test_edits_match_those_that_delft3d_was_run_with(reference_data_directory):
    base = Delft3DConfig(case=str(reference_data_directory / "delft3d/hump/input")).load_template()
    table = pd.read_csv(reference_data_directory / "delft3d/hump/volume_change.csv").dropna()
    for row in table.itertuples():
        name = {"Ccofu+Ccofv": "chezy", "MorFac": "hump.mor:MorFac"}.get(row.keyword, row.keyword)
        assert base.get_case_value(name) == row.base_value
        rendered = base.render({name: row.value}).files[row.file].decode()
        recorded_text = (
            reference_data_directory / "delft3d/hump/variants" / row.run / row.file
        ).read_text()
        for word, recorded_word in zip(rendered.split(), recorded_text.split(), strict=True):
            assert word == recorded_word or float(word) == float(recorded_word)
    assert len(table) == 17
    assert base.render(MID_RANGE_VALUES).files.keys() == base.render({}).files.keys()


@pytest.mark.parametrize(
    "name",
    ["deltares_frisian_inlet", "kim_delta", "khoshkholgh_beach", "david_trench", "fm_dycove"],
)
def test_third_party_models_change_only_in_the_values(reference_data_directory, name):
    files = Delft3DConfig(
        case=str(reference_data_directory / "delft3d/third_party" / name)
    ).read_case_files()
    if name == "david_trench":  # published without its XML file
        files["config.xml"] = b"<mdfFile>T60S100D1.mdf</mdfFile>"
    inputs, usable_count = Delft3DInputs(name, files), 0
    for parameter, value in MID_RANGE_VALUES.items():
        try:
            edited = edit_files(inputs, {parameter: value})
        except UserError:
            continue
        usable_count += 1
        text, locations = format(value, ".10g").encode(), locate_parameter(inputs, parameter)
        [(file, content)] = edited.items()
        before, after = (re.split(rb"(\s+)", version) for version in (files[file], content))
        for location in locations:
            assert Delft3DInputs(name, files | edited).get_file(file).get_value(
                location.address
            ) == pytest.approx(value)
        if locations[0].address in inputs.get_file(file):
            assert [new for old, new in zip(before, after, strict=True) if old != new] == [
                text
            ] * len(locations)
        else:
            line = re.search(
                rb"(?m)^%s *= %s\r?\n" % (locations[0].address.keyword.encode(), text), content
            )
            assert content.replace(line[0], b"") == files[file]
    assert usable_count >= 6


def test_an_fm_model_is_edited_and_validated(reference_data_directory):
    case = reference_data_directory / "delft3d/third_party/fm_dycove"
    fm = Delft3DConfig(case=str(case), expected_run_s=60).load_template()
    assert fm.inputs.map_name == "dflowfm/output/FlowFM_map.nc"
    assert fm.get_case_value("viscosity") == 0.1
    smoke_test = Delft3DInputs(
        "", fm.render_smoke_test({"dflowfm/FlowFM.mdu:UnifFrictCoef": 0.03}).files
    )
    assert smoke_test.master.get_value(KeywordAddress("physics", "UnifFrictCoef")) == 0.03
    assert (
        0
        < smoke_test.last_map_s
        == smoke_test.get_seconds("Tstop")
        < fm.inputs.get_seconds("Tstop")
    )
    for name, message in (("gamma", "no such parameter"), ("chezy", "UnifFrictType")):
        with pytest.raises(UserError, match=message):
            fm.render({name: 0.6})
