"""The road study: from surveys and past impacts to a model and ranked segments in results/road."""

ROAD = "results/road"
ROAD_TABLES = f"{ROAD}/tables"
ROAD_STUDY = CONFIG.road


rule describe_road_surveys:
    input:
        ROAD_STUDY.list_survey_files(),
    output:
        indicators_path=f"{ROAD_TABLES}/indicators.csv",
        profiles_path=f"{ROAD_TABLES}/sample_profiles.csv",
        site_path="work/road/site.json",
    params:
        **define_step(
            "studies.road.steps.surveys:measure_surveys",
            surveys=ROAD_STUDY.surveys,
            survey_order=list(ROAD_STUDY.surveys),
            mhw_m=ROAD_STUDY.mhw_m,
            waves=ROAD_STUDY.waves,
            model_directory=ROAD_STUDY.model,
            contents=lambda wildcards: hash_files(ROAD_STUDY.list_survey_files()),
        ),
    resources:
        **get_resources(minutes=20, memory_mb=6000),
    script:
        "../scripts/step.py"


PRODUCTS["road"] = [*rules.describe_road_surveys.output]

if ROAD_STUDY.impacts:

    rule label_road_transects:
        input:
            ROAD_STUDY.impacts.list_files(),
            indicators_path=rules.describe_road_surveys.output.indicators_path,
            site_path=rules.describe_road_surveys.output.site_path,
        output:
            cases_path=f"{ROAD_TABLES}/cases.csv",
            case_summary_path="work/road/cases.json",
        params:
            **define_step(
                "studies.road.steps.cases:label_transects",
                source=ROAD_STUDY.impacts,
                storms=ROAD_STUDY.storms,
                block_count=ROAD_STUDY.validation.blocks,
                contents=lambda wildcards: hash_files(ROAD_STUDY.impacts.list_files()),
            ),
        resources:
            **get_resources(minutes=10, memory_mb=2000),
        script:
            "../scripts/step.py"

    rule validate_road_models:
        input:
            cases_path=rules.label_road_transects.output.cases_path,
        output:
            predictions_path=f"{ROAD_TABLES}/predictions.csv",
            knn_parameters_path=f"{ROAD_TABLES}/knn_settings.csv",
            importance_path=f"{ROAD_TABLES}/importance.csv",
        params:
            **define_step(
                "studies.road.steps.validate:validate_models", settings=ROAD_STUDY.validation, seed=CONFIG.seed
            ),
        threads: min(8, CLUSTER.cores_per_job)
        resources:
            **get_resources(minutes=30, memory_mb=4000),
        script:
            "../scripts/step.py"

    rule train_road_model:
        input:
            **rules.label_road_transects.output,
            predictions_path=rules.validate_road_models.output.predictions_path,
        output:
            model_path=f"{ROAD}/model/model.json",
            scores_path=f"{ROAD_TABLES}/scores.csv",
            splits_path=f"{ROAD_TABLES}/random_splits.csv",
            f1_path=f"{ROAD_TABLES}/f1_by_storm.csv",
            auc_path=f"{ROAD_TABLES}/auc_by_storm.csv",
            t_tests_path=f"{ROAD_TABLES}/t_tests.csv",
            validation_path="work/road/skill.json",
        params:
            **define_step("studies.road.steps.train:train_model", miss_cost=ROAD_STUDY.miss_cost),
        resources:
            **get_resources(minutes=15, memory_mb=3000),
        script:
            "../scripts/step.py"

    PRODUCTS["road"] += [
        *rules.label_road_transects.output,
        *rules.validate_road_models.output,
        *rules.train_road_model.output,
    ]


ROAD_MODEL = str(Path(ROAD_STUDY.model or f"{ROAD}/model", "model.json"))


rule rank_road_stretches:
    input:
        model_path=ROAD_MODEL,
        indicators_path=rules.describe_road_surveys.output.indicators_path,
        site_path=rules.describe_road_surveys.output.site_path,
        validation_paths=["work/road/skill.json"] if ROAD_STUDY.impacts else [],
    output:
        transects_path=f"{ROAD_TABLES}/transects.csv",
        segments_path=f"{ROAD_TABLES}/stretches.csv",
        geojson_path=f"{ROAD}/stretches.geojson",
        metrics_path=f"{ROAD}/metrics.json",
    params:
        **define_step(
            "studies.road.steps.forecast:forecast_impacts",
            settings=ROAD_STUDY.forecast,
            miss_cost=ROAD_STUDY.miss_cost,
            contents=lambda wildcards: hash_files([ROAD_MODEL] if ROAD_STUDY.model else []),
        ),
    resources:
        **get_resources(minutes=10, memory_mb=2000),
    script:
        "../scripts/step.py"


PRODUCTS["road"] += rules.rank_road_stretches.output
