"""The dune study: return values, and the comparison with measured storms."""


rule compare_measured:
    input:
        DUNE_STUDY.measured_files,
        **rules.analyse_seas.output,
        model_directory=rules.train_surrogate.output.model_directory,
        observed_path=rules.choose_storms.output.observed_path,
    output:
        table_path=f"{DUNE_TABLES}/measured.csv",
    params:
        **define_step(
            "studies.dune.steps.field_validation:compare_measured",
            storms=DUNE_STUDY.measured,
            profile_sets=CONFIG.profiles,
            contents=lambda wildcards: hash_files(DUNE_STUDY.measured_files),
        ),
    resources:
        **get_resources(minutes=10, memory_mb=2000),
    script:
        "../scripts/step.py"


rule estimate_return_levels:
    input:
        records_path=rules.analyse_seas.output.records_path,
        climate_path=rules.choose_storms.output.climate_path,
    output:
        table_path=f"{DUNE_TABLES}/return_levels.csv",
        maxima_path=f"{DUNE_TABLES}/observed_maxima.csv",
    params:
        **define_step(
            "studies.dune.steps.return_levels:estimate_return_levels",
            periods_years=DUNE_STUDY.risk.periods_years,
        ),
    resources:
        **get_resources(minutes=10, memory_mb=2000),
    script:
        "../scripts/step.py"


rule compute_storm_rates:
    input:
        records_path=rules.analyse_seas.output.records_path,
        observed_path=rules.choose_storms.output.observed_path,
        climate_path=rules.choose_storms.output.climate_path,
    output:
        rates_path="work/dune/storm_rates.nc",
    params:
        **define_step(
            "studies.dune.steps.risk:compute_storm_rates",
            storm_count=DUNE_STUDY.risk.storms,
            resampling_count=DUNE_STUDY.risk.resamplings,
            seed=CONFIG.seed,
        ),
    resources:
        **get_resources(minutes=15, memory_mb=3000),
    script:
        "../scripts/step.py"


rule assess_risk:
    input:
        **DUNE_CASE_INPUTS,
        model_directory=rules.train_surrogate.output.model_directory,
        rates_path=rules.compute_storm_rates.output.rates_path,
    output:
        table_path=f"{DUNE_TABLES}/risk.csv",
    params:
        **define_step(
            "studies.dune.steps.risk:assess_risk",
            risk_config=DUNE_STUDY.risk,
            scenarios=DUNE_STUDY.scenarios,
            seed=CONFIG.seed,
        ),
    resources:
        **get_resources(minutes=20, memory_mb=3000),
    script:
        "../scripts/step.py"


DUNE_RISK_PRODUCTS = [
    *rules.estimate_return_levels.output,
    *rules.compute_storm_rates.output,
    *rules.assess_risk.output,
]
