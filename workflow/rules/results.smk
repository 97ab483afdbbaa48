"""For each study: its report, its provenance, the archiving of stale results, and its target rule."""

for study, products in PRODUCTS.items():

    rule:
        name:
            f"report_{get_package_name(study)}"
        input:
            products,
        output:
            report(f"results/{study}/report.html", category=study),
            directory(f"results/{study}/figures"),
        params:
            **define_step(
                f"studies.{get_package_name(study)}.steps.report:write_report",
                results_directory=f"results/{study}"
            ),
        resources:
            **get_resources(minutes=10, memory_mb=3000),
        script:
            "../scripts/step.py"

    rule:
        name:
            f"record_{get_package_name(study)}_provenance"
        localrule: True
        input:
            products=products,
        output:
            output_path=f"results/{study}/provenance.json",
        params:
            **define_step(
                "workflow.provenance:record_provenance",
                study=study,
                config=CONFIG.model_dump(exclude={"runs", "cluster", *STUDIES} - {study}),
                contents=lambda wildcards, study=study: hash_files(CONFIG.list_study_inputs(study)),
                engine=get_engine_identity(study),
            ),
        script:
            "../scripts/step.py"

    rule:
        name:
            f"tidy_{get_package_name(study)}_results"
        localrule: True
        input:
            products=products,
        output:
            marker_path=f"work/{study}/tidied",
        params:
            **define_step("workflow.stale_outputs:archive_unused_results", study=study, inputs=CONFIG.list_inputs()),
        script:
            "../scripts/step.py"

    rule:
        name:
            study
        localrule: True
        input:
            f"results/{study}/report.html",
            f"results/{study}/provenance.json",
            f"work/{study}/tidied",
            products,
