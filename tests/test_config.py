import pandas as pd
import pytest
import yaml
from support import ROOT

from foredune.config import reference
from foredune.config.loader import load_config, parse_config
from foredune.errors import UserError
from foredune.io.result_tables import read_result_table, write_table
from foredune.studies.calibrate.site_config import SiteConfig
from foredune.studies.dune.steps.plan import create_case_builder
from foredune.studies.registry import STUDIES
from foredune.workflow.code_digest import list_source_files

DEMO_TEXT = (ROOT / "config/dune-demo.yaml").read_text()


def load_edited_demo(tmp_path, old, new):
    assert old in DEMO_TEXT
    (tmp_path / "config.yaml").write_text(DEMO_TEXT.replace(old, new, 1))
    return load_config(tmp_path / "config.yaml")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (
            "d50_mm",
            "d50",
            r"line \d+: profiles.coast: unknown setting 'd50'. Did you mean 'd50_mm'",
        ),
        ("d50_mm: 0.25", "d50_mm: 0.00025", r"line \d+: profiles.coast.d50_mm: .*0.05"),
        ("    latitude_deg: 52\n", "", "stations.offshore.latitude_deg: this setting is required"),
        ("station: offshore", "station: ofshore", "Did you mean 'offshore'"),
        ("engine: surfbeat", "engine: delft", "dune.engine: 'delft' is not defined"),
        ("seed: 1", "seed: 1\nseed: 2", "line 4: seed is set twice"),
        ("seed: 1", "seed: [1", r"line \d+: not valid YAML"),
        ("  # case:", "  case: {keywords: {tstop: 5}}", "tstop is set by the study"),
        ("  # case:", "  case: {keywords: {D50: 1}}", "as d50_mm"),
        ("  # case:", '  case: {keywords: {form: "a\\nnx = 3"}}', "one number or one word"),
        ("# engines:", "engines: {xbeach: {binery: x}}", "Did you mean 'binary'"),
    ],
)
def test_an_error_names_its_line_setting_and_cause(tmp_path, old, new, message):
    with pytest.raises(UserError, match=message):
        load_edited_demo(tmp_path, old, new)


def test_a_keyword_that_surfbeat_lacks_is_rejected_before_any_run(tmp_path):
    config = load_edited_demo(tmp_path, "  # case:", "  case: {keywords: {facAss: 0.3}}")
    with pytest.raises(UserError, match=r"dune.case.keywords: facass = 0.3.*Did you mean 'facAs'"):
        create_case_builder(config.dune.case, config.get_engine("dune"))


def test_the_commented_settings_of_the_demo_are_valid(tmp_path):
    lines = [
        line.replace("# ", "", 1) if line.lstrip().startswith("# ") and ":" in line else line
        for line in DEMO_TEXT.splitlines()[2:]
    ]
    (tmp_path / "config.yaml").write_text("\n".join(lines))
    config = load_config(tmp_path / "config.yaml")
    assert config.cluster.partition == yaml.safe_load("\n".join(lines))["cluster"]["partition"]


@pytest.mark.parametrize(
    "path", [*ROOT.glob("config/*.yaml"), *ROOT.glob("validation/*/config/*.yaml")]
)
def test_shipped_configs_are_valid(path):
    assert load_config(path).studies


def test_a_preset_supplies_the_settings_that_a_config_omits():
    demo = load_config(ROOT / "config/dune-demo.yaml")
    assert parse_config({"preset": "dune-demo"}).model_dump() == demo.model_dump()
    overrides = {"storms": {"train": 9}, "sea_level_rise_m": [2]}
    study = parse_config({"preset": "dune-demo", "dune": overrides}).dune
    assert (study.storms.train, study.storms.stride, list(study.sea_level_rise_m)) == (9, 5, [2])
    with pytest.raises(UserError, match=r"preset: 'dune-dem' is not defined.*'dune-demo'"):
        parse_config({"preset": "dune-dem"})


def test_the_schema_and_settings_page_are_up_to_date():
    for name, text in reference.render_pages().items():
        assert (ROOT / name).read_text() == text, "run `make generated`"


def test_a_step_depends_on_the_code_it_uses_and_on_no_plot():
    planning = {path.name for path in list_source_files("foredune.studies.dune.steps.plan")}
    reporting = {path.name for path in list_source_files("foredune.studies.dune.steps.report")}
    assert {"writer.py", "hydrograph.py", "manifest.py"} <= planning
    assert "figures.py" not in planning
    assert {"figures.py", "report.html.jinja", "page.html.jinja"} <= reporting


def test_the_config_in_the_provenance_reads_back_as_the_same_study(tmp_path):
    config = load_config(ROOT / "config/dune-demo.yaml")
    recorded = config.model_dump(mode="json", exclude={"runs", "cluster", *STUDIES} - {"dune"})
    assert parse_config(recorded) == config
    assert load_edited_demo(tmp_path, "# active: {share: 0.25}", "active: {}").dune.rounds


def test_the_files_beside_an_areas_shapefile_count_as_inputs(tmp_path):
    files = [tmp_path / f"areas.{suffix}" for suffix in ("shp", "dbf", "prj")]
    for path in files:
        path.touch()
    assert SiteConfig(areas={"a": {"file": str(files[0])}}).list_site_files() == list(
        map(str, files)
    )


def test_a_table_keeps_a_position_to_the_centimetre(tmp_path):
    table = pd.DataFrame({"lon_deg": [-155.1234567], "longitude": -155.1234567, "z": 1.23456789})
    write_table(tmp_path / "t.csv", table)
    assert read_result_table(tmp_path / "t.csv").iloc[0].tolist() == [-155.1234567] * 2 + [1.234568]
