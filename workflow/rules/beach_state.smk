"""The beach-state study: from images or states to a series and its patterns, in results/beach-state."""

from foredune.io.image_directory import hash_directory_metadata
from foredune.studies.beach_state.config import CACHE_DIRECTORY, MODEL_FILES, SEQUENCE_TABLES

BEACH = "results/beach-state"
BEACH_TABLES = f"{BEACH}/tables"
BEACH_WORK = "work/beach-state"
BEACH_STUDY = CONFIG.studies["beach-state"]
BEACH_IMAGES = BEACH_STUDY.images
BEACH_JOBS = BEACH_STUDY.plan_training_jobs()
BEACH_MODEL = BEACH_STUDY.model or f"{BEACH}/model"
BEACH_MODEL_FILES = [f"{BEACH_MODEL}/{name}" for name in MODEL_FILES]
PRODUCTS["beach-state"] = []


def get_beach_training_resources():
    if BEACH_STUDY.training.mode == "frozen":
        return get_resources(minutes=120, memory_mb=4000 + BEACH_STUDY.unlabelled // 10)
    gpu = BEACH_STUDY.gpu
    requested = {"gres": gpu.gres, "slurm_partition": gpu.partition}
    resources = get_resources(minutes=gpu.minutes, memory_mb=16_000)
    return resources | {name: value for name, value in requested.items() if value}


if BEACH_IMAGES:

    rule survey_beach_images:
        input:
            BEACH_STUDY.list_image_files(),
        output:
            images=f"{BEACH_TABLES}/images.csv",
            removed=f"{BEACH_TABLES}/removed.csv",
            training=f"{BEACH_TABLES}/training.csv",
            catalog_summary=f"{BEACH_WORK}/survey.json",
        params:
            **define_step(
                "studies.beach_state.steps.catalog:catalog_images",
                source=BEACH_IMAGES,
                classes=BEACH_STUDY.classes,
                cleaning=BEACH_STUDY.cleaning,
                validation=BEACH_STUDY.validation.model_dump(include={"folds", "group"}),
                max_unlabelled=BEACH_STUDY.unlabelled
                * bool(BEACH_STUDY.training.self_training.rounds),
                saved_model=BEACH_STUDY.model,
                seed=CONFIG.seed,
                cache_directory=CACHE_DIRECTORY,
                contents=lambda wildcards: hash_files(
                    BEACH_STUDY.list_image_files() + BEACH_STUDY.list_model_files()
                ),
                listing=lambda wildcards: call_or_exit(
                    hash_directory_metadata, Path(BEACH_IMAGES.folder), BEACH_IMAGES.pattern
                ),
            ),
        threads: CLUSTER.cores_per_job
        resources:
            **get_resources(minutes=60, memory_mb=4000),
        script:
            "../scripts/step.py"

    PRODUCTS["beach-state"] += rules.survey_beach_images.output

if BEACH_IMAGES and not BEACH_STUDY.model:

    rule fetch_beach_weights:
        # Compute nodes often cannot reach Hugging Face.
        localrule: True
        output:
            weights=f"{BEACH_WORK}/weights/{{backbone}}.safetensors",
        params:
            **define_step(
                "studies.beach_state.steps.weights:fetch_weights",
                source=lambda wildcards: BEACH_STUDY.get_weights_source(wildcards.backbone),
                contents=lambda wildcards: hash_files(
                    BEACH_STUDY.list_weight_files(wildcards.backbone)
                ),
            ),
        script:
            "../scripts/step.py"

    rule train_beach_models:
        input:
            training=rules.survey_beach_images.output.training,
            catalog_summary=rules.survey_beach_images.output.catalog_summary,
            weights=lambda wildcards: expand(
                rules.fetch_beach_weights.output, backbone=BEACH_JOBS[wildcards.job][0]
            )[0],
        output:
            trained=directory(f"{BEACH_WORK}/trained/{{job}}"),
        wildcard_constraints:
            job=r"[\w-]+",
        params:
            **define_step(
                "studies.beach_state.steps.train:train_models",
                jobs=BEACH_JOBS,
                image_directory=BEACH_IMAGES.folder,
                crop=BEACH_IMAGES.crop,
                settings=BEACH_STUDY.training,
                ablations=BEACH_STUDY.validation.ablations,
                seed=CONFIG.seed,
                cache_directory=CACHE_DIRECTORY,
            ),
        threads: CLUSTER.cores_per_job
        resources:
            **get_beach_training_resources(),
        script:
            "../scripts/step.py"

    rule score_beach_models:
        input:
            trained=expand(rules.train_beach_models.output, job=BEACH_JOBS),
            catalog_summary=rules.survey_beach_images.output.catalog_summary,
        output:
            BEACH_MODEL_FILES,
            predictions=f"{BEACH_TABLES}/predictions.csv",
            pseudo_labels=f"{BEACH_TABLES}/pseudo_labels.csv",
            scores=f"{BEACH_TABLES}/scores.csv",
            class_table=f"{BEACH_TABLES}/class_scores.csv",
            confusion=f"{BEACH_TABLES}/confusion.csv",
            saliency=f"{BEACH}/saliency.npz",
        params:
            **define_step(
                "studies.beach_state.steps.scores:score_models",
                jobs=BEACH_JOBS,
                backbone=BEACH_STUDY.backbone,
                settings=BEACH_STUDY.training,
                crop=BEACH_IMAGES.crop,
                weights=BEACH_STUDY.get_weights_source(BEACH_STUDY.backbone),
                model_directory=BEACH_MODEL,
            ),
        resources:
            **get_resources(minutes=15, memory_mb=3000),
        script:
            "../scripts/step.py"

    PRODUCTS["beach-state"] += rules.score_beach_models.output

if BEACH_IMAGES:

    rule classify_beach_archive:
        input:
            BEACH_MODEL_FILES,
            images=rules.survey_beach_images.output.images,
        output:
            classified=f"{BEACH_TABLES}/classified.csv",
            to_label=f"{BEACH_TABLES}/to_label.csv",
        params:
            **define_step(
                "studies.beach_state.steps.archive:classify_archive",
                image_directory=BEACH_IMAGES.folder,
                crop=BEACH_IMAGES.crop,
                model_directory=BEACH_MODEL,
                max_to_label=BEACH_STUDY.to_label,
                cache_directory=CACHE_DIRECTORY,
                contents=lambda wildcards: hash_files(BEACH_STUDY.list_model_files()),
            ),
        threads: CLUSTER.cores_per_job
        resources:
            **get_resources(minutes=120, memory_mb=4000),
        script:
            "../scripts/step.py"

    PRODUCTS["beach-state"] += rules.classify_beach_archive.output


rule analyse_beach_sequences:
    input:
        BEACH_STUDY.list_series_files(),
        classified=[f"{BEACH_TABLES}/classified.csv"] if BEACH_IMAGES else [],
        catalog_summary=[f"{BEACH_WORK}/survey.json"] if BEACH_IMAGES else [],
    output:
        table_paths=[
            f"{BEACH_TABLES}/{name}.csv"
            for name in SEQUENCE_TABLES + ["tide"] * bool(BEACH_STUDY.tide)
        ],
        metrics_path=f"{BEACH}/metrics.json",
    params:
        **define_step(
            "studies.beach_state.steps.sequences:analyse_sequences",
            states=BEACH_STUDY.states,
            classes=BEACH_STUDY.classes,
            model_directory=BEACH_MODEL,
            saved=bool(BEACH_STUDY.model),
            tide=BEACH_STUDY.tide,
            settings=BEACH_STUDY.sequences,
            seed=CONFIG.seed,
            contents=lambda wildcards: hash_files(BEACH_STUDY.list_series_files()),
        ),
    resources:
        **get_resources(minutes=20, memory_mb=4000),
    script:
        "../scripts/step.py"


PRODUCTS["beach-state"] += rules.analyse_beach_sequences.output
