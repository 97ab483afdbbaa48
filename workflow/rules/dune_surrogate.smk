"""The dune study: from gathered runs to a scored surrogate, in results/dune."""


rule train_surrogate:
    input:
        **DUNE_CASE_INPUTS,
        candidates_path=rules.choose_candidates.output.candidates_path,
        train_path=f"{DUNE_TABLES}/train.csv",
        benchmark_path=f"{DUNE_TABLES}/benchmark.csv",
    output:
        model_directory=directory(f"{DUNE}/model"),
    params:
        **define_step(
            "studies.dune.steps.train:train_surrogate",
            training_config=DUNE_STUDY.training,
            method=DUNE_STUDY.surrogate,
            seed=CONFIG.seed,
            engine_label=lambda wildcards: call_or_exit(CONFIG.get_engine("dune").get_label),
        ),
    resources:
        **get_resources(minutes=30, memory_mb=3000),
    script:
        "../scripts/step.py"


rule search_networks:
    input:
        **DUNE_CASE_INPUTS,
        candidates_path=rules.choose_candidates.output.candidates_path,
        storms_path=rules.choose_storms.output.storms_path,
        train_path=f"{DUNE_TABLES}/train.csv",
        benchmark_path=f"{DUNE_TABLES}/benchmark.csv",
    output:
        table_path=f"{DUNE_TABLES}/searches.csv",
    params:
        **define_step(
            "studies.dune.steps.searches:run_searches",
            search_config=DUNE_STUDY.searches,
            training=DUNE_STUDY.training,
            seed=CONFIG.seed,
        ),
    threads: min(4, CLUSTER.cores_per_job)  # each loads TensorFlow, which takes a gigabyte
    resources:
        **get_resources(minutes=60, memory_mb=8000),
    script:
        "../scripts/step.py"


rule explain_surrogate:
    input:
        **DUNE_CASE_INPUTS,
        candidates_path=rules.choose_candidates.output.candidates_path,
        model_directory=rules.train_surrogate.output.model_directory,
        observed_path=rules.choose_storms.output.observed_path,
        simulated_path=rules.choose_storms.output.simulated_path,
        storms_path=rules.choose_storms.output.storms_path,
        benchmark_path=f"{DUNE_TABLES}/benchmark.csv",
    output:
        importance_path=f"{DUNE_TABLES}/importance.csv",
        dependence_path=f"{DUNE_TABLES}/dependence.csv",
        example_path=f"{DUNE_TABLES}/example_run.csv",
    params:
        **define_step(
            "studies.dune.steps.explain:explain_surrogate",
            seed=CONFIG.seed,
        ),
    resources:
        **get_resources(minutes=10, memory_mb=2000),
    script:
        "../scripts/step.py"


include: "dune_risk.smk"


rule evaluate_surrogate:
    input:
        **DUNE_CASE_INPUTS,
        candidates_path=rules.choose_candidates.output.candidates_path,
        model_directory=rules.train_surrogate.output.model_directory,
        excluded_path=rules.describe_profiles.output.excluded_path,
        typical_path=rules.choose_typical.output.typical_path,
        measured_path=rules.compare_measured.output.table_path,
        table_paths=expand(rules.gather_dune.output.table_path, stage=DUNE_STAGES),
        statistics_paths=expand(rules.gather_dune.output.statistics_path, stage=DUNE_STAGES),
    output:
        predictions_path=f"{DUNE_TABLES}/predictions.csv",
        metrics_path=f"{DUNE}/metrics.json",
    params:
        **define_step("studies.dune.steps.evaluate:evaluate_surrogate"),
    resources:
        **get_resources(minutes=10, memory_mb=2000),
    script:
        "../scripts/step.py"


PRODUCTS["dune"] = [
    *rules.analyse_seas.output,
    *rules.choose_storms.output,
    *expand(rules.choose_runs.output, stage=ACTIVE_STAGES),
    *list_ensemble_products("dune", DUNE_STAGES),
    *rules.search_networks.output,
    *rules.explain_surrogate.output,
    *DUNE_RISK_PRODUCTS,
    *rules.evaluate_surrogate.input,
    *rules.evaluate_surrogate.output,
]
