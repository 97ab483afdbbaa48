"""The shoreline study: from dated shorelines to a tested forecast in results/shoreline."""

from foredune.studies.shoreline.config import SurveySourceConfig

SHORELINE = "results/shoreline"
SHORELINE_TABLES = f"{SHORELINE}/tables"
SHORELINE_STUDY = CONFIG.shoreline
SHORELINE_CLIMATE = [f"{SHORELINE}/temperature.nc"] * bool(SHORELINE_STUDY.temperature)
SHORELINE_LINES = [f"{SHORELINE}/shorelines.geojson"] * bool(SHORELINE_STUDY.transects)


rule read_shoreline_surveys:
    input:
        lambda wildcards: SHORELINE_STUDY.list_survey_files(),
    output:
        positions_path=f"{SHORELINE_TABLES}/positions.csv",
        transects_path=f"{SHORELINE_TABLES}/transects.csv",
        left_out_path=f"{SHORELINE_TABLES}/left_out.csv",
    params:
        **define_step(
            "studies.shoreline.steps.surveys:read_surveys",
            sources=SHORELINE_STUDY.model_dump(include=set(SurveySourceConfig.model_fields)),
            contents=lambda wildcards: hash_files(SHORELINE_STUDY.list_survey_files()),
        ),
    resources:
        **get_resources(minutes=15, memory_mb=4000),
    script:
        "../scripts/step.py"


if SHORELINE_CLIMATE:

    rule downscale_temperature:
        input:
            lambda wildcards: SHORELINE_STUDY.list_temperature_files(),
            transects_path=rules.read_shoreline_surveys.output.transects_path,
        output:
            temperature_path=SHORELINE_CLIMATE[0],
        params:
            **define_step(
                "studies.shoreline.steps.temperature:write_temperatures",
                settings=SHORELINE_STUDY.temperature,
                last_year=SHORELINE_STUDY.forecast.until.year,
                contents=lambda wildcards: hash_files(SHORELINE_STUDY.list_temperature_files()),
            ),
        resources:
            **get_resources(minutes=30, memory_mb=4000),
        script:
            "../scripts/step.py"


rule validate_shoreline:
    input:
        lambda wildcards: SHORELINE_STUDY.list_wave_files(),
        positions_path=rules.read_shoreline_surveys.output.positions_path,
        transects_path=rules.read_shoreline_surveys.output.transects_path,
        temperature_paths=SHORELINE_CLIMATE,
    output:
        validation_path="work/shoreline/validation.json",
        held_out_path=f"{SHORELINE_TABLES}/held_out.csv",
        scores_path=f"{SHORELINE_TABLES}/scores.csv",
    params:
        **define_step(
            "studies.shoreline.steps.validation:validate_shoreline",
            waves=SHORELINE_STUDY.waves,
            kernels=SHORELINE_STUDY.kernels,
            settings=SHORELINE_STUDY.validation,
            contents=lambda wildcards: hash_files(SHORELINE_STUDY.list_wave_files()),
        ),
    resources:
        **get_resources(minutes=60, memory_mb=4000),
    script:
        "../scripts/step.py"


rule forecast_shoreline:
    input:
        lambda wildcards: SHORELINE_STUDY.list_wave_files(),
        positions_path=rules.read_shoreline_surveys.output.positions_path,
        transects_path=rules.read_shoreline_surveys.output.transects_path,
        temperature_paths=SHORELINE_CLIMATE,
        validation_path=rules.validate_shoreline.output.validation_path,
    output:
        forecast_path=f"{SHORELINE_TABLES}/forecast.csv",
        baselines_path=f"{SHORELINE_TABLES}/baselines.csv",
        model_path=f"{SHORELINE}/model.json",
    params:
        **define_step(
            "studies.shoreline.steps.forecast:forecast_shoreline",
            waves=SHORELINE_STUDY.waves,
            settings=SHORELINE_STUDY.forecast,
            contents=lambda wildcards: hash_files(SHORELINE_STUDY.list_wave_files()),
        ),
    resources:
        **get_resources(minutes=60, memory_mb=4000),
    script:
        "../scripts/step.py"


if SHORELINE_LINES:

    rule map_shoreline_forecast:
        input:
            lambda wildcards: SHORELINE_STUDY.list_survey_files(),
            transects_path=rules.read_shoreline_surveys.output.transects_path,
            forecast_path=rules.forecast_shoreline.output.forecast_path,
        output:
            geojson_path=SHORELINE_LINES[0],
        params:
            **define_step(
                "studies.shoreline.steps.lines:write_lines",
                settings=SHORELINE_STUDY.transects,
                crs=SHORELINE_STUDY.crs,
                contents=lambda wildcards: hash_files(SHORELINE_STUDY.list_survey_files()),
            ),
        resources:
            **get_resources(minutes=10, memory_mb=4000),
        script:
            "../scripts/step.py"


rule summarise_shoreline:
    input:
        source_path=lambda wildcards: SHORELINE_STUDY.list_survey_files()[0],
        transects_path=rules.read_shoreline_surveys.output.transects_path,
        left_out_path=rules.read_shoreline_surveys.output.left_out_path,
        temperature_paths=SHORELINE_CLIMATE,
        validation_path=rules.validate_shoreline.output.validation_path,
        forecast_path=rules.forecast_shoreline.output.forecast_path,
        model_path=rules.forecast_shoreline.output.model_path,
    output:
        metrics_path=f"{SHORELINE}/metrics.json",
    params:
        **define_step("studies.shoreline.steps.metrics:write_metrics", seaward=SHORELINE_STUDY.seaward),
    resources:
        **get_resources(minutes=10, memory_mb=4000),
    script:
        "../scripts/step.py"


PRODUCTS["shoreline"] = [
    *rules.read_shoreline_surveys.output,
    *SHORELINE_CLIMATE,
    *rules.validate_shoreline.output,
    *rules.forecast_shoreline.output,
    *SHORELINE_LINES,
    *rules.summarise_shoreline.output,
]
