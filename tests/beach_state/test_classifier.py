import importlib
import json
import os
import re
import shutil
from unittest import mock

import numpy as np
import pandas as pd
import pytest
import yaml
from safetensors.numpy import load_file, save_file
from sklearn.metrics import precision_recall_fscore_support
from support import ROOT, edit_config, run_cli

from foredune.errors import UserError
from foredune.io.files import read_json
from foredune.studies.beach_state import example
from foredune.studies.beach_state.config import (
    CACHE_DIRECTORY,
    HUB_NAMES,
    FineTuningConfig,
    SelfTrainingConfig,
)
from foredune.studies.beach_state.inputs.labels import read_study_table
from foredune.studies.beach_state.models.classifier import Classifier, read_model_metadata
from foredune.studies.beach_state.models.features import FeatureExtractor
from foredune.studies.beach_state.models.linear_probe import fit_head
from foredune.studies.beach_state.models.preprocessing import ImageLoader
from foredune.studies.beach_state.models.self_training import select_pseudo_labels
from foredune.studies.beach_state.steps.archive import classify_archive, select_images_to_label
from foredune.studies.beach_state.steps.scores import fit_temperature
from foredune.studies.beach_state.steps.weights import fetch_weights

FULL_CROP, SIZE, DAYS = (0.0, 0.0, 1.0, 1.0), 64, 28
# With the last image labelled, training computes every image and only one step loads TensorFlow.
LABELS = pd.concat([example.sample_labels(DAYS, 0.6), example.sample_labels(DAYS, 1)[-1:]])
RESULTS = "results/beach-state"


@pytest.fixture(scope="module")
def backbones():
    # Restores the TensorFlow variables that the import sets.
    with mock.patch.dict(os.environ):
        module = importlib.import_module("foredune.studies.beach_state.models.backbones")
    module.set_thread_count(1)
    return module


@pytest.fixture(scope="module")
def weights(tmp_path_factory):
    path = tmp_path_factory.mktemp("weights") / "model.safetensors"
    fetch_weights(HUB_NAMES["resnet18"], path)
    return path


@pytest.fixture(scope="module")
def trained_project(tmp_path_factory, weights):
    directory = tmp_path_factory.mktemp("a beach")
    example.write_images(directory / "images", DAYS)
    LABELS.to_csv(directory / "labels.csv", index=False)
    (directory / "config").mkdir()
    shutil.copyfile(ROOT / "config/beach-state-demo.yaml", directory / "config/config.yaml")
    study = {
        "images": {"folder": "images", "table": {"file": "labels.csv"}},
        "backbone": "resnet18",
        "weights": {"resnet18": str(weights.parent)},
        "training": {"size": SIZE, "self_training": {"rounds": 2}},
        "validation": {"group": "day", "folds": 3, "compare": []},
    }
    edit_config(directory, **{"beach-state": study})
    run_cli("run", directory, "beach-state", "--cores", 1)
    return directory


def read_table(directory, name):
    return read_study_table(directory / RESULTS / f"tables/{name}.csv")


def test_the_study_classifies_the_archive_and_reports_synthetic_inputs(trained_project):
    series = read_table(trained_project, "series").merge(
        example.generate_true_series(DAYS), on="time_utc"
    )
    unlabelled = series[~series.image.isin(LABELS.image)]
    assert (unlabelled.state_x == unlabelled.state_y).mean() > 0.8
    assert set(read_table(trained_project, "removed").removed) == {
        "unreadable",
        "dark",
        "blurred",
        "duplicate",
    }
    assert len(series) + len(read_table(trained_project, "removed")) == 6 * DAYS
    assert read_table(trained_project, "classified").filter(like="p_").sum(
        axis=1
    ).tolist() == pytest.approx([1] * len(series), abs=1e-4)
    page = (trained_project / RESULTS / "report.html").read_text()
    assert "The inputs are synthetic" in page
    assert "0.92 published for Tairua Beach was not reproduced" in page
    assert (trained_project / RESULTS / "figures/saliency-resnet18.png").exists()


def test_the_scores_are_those_of_the_predictions(trained_project):
    predictions, scores = (
        read_table(trained_project, "predictions"),
        read_table(trained_project, "scores"),
    )
    assert len(scores) == 3
    for row in scores.itertuples():
        variant_rows = predictions.query(
            f"augmented == {row.augmented} & self_trained == {row.self_trained}"
        )
        expected = precision_recall_fscore_support(
            variant_rows.label, variant_rows.predicted, average="macro"
        )
        assert [row.precision, row.recall, row.f1] == pytest.approx(expected[:3], abs=1e-6)


def test_pseudo_labels_exclude_the_held_out_fold(trained_project):
    pseudo_labelled = read_table(trained_project, "pseudo_labels").merge(
        read_table(trained_project, "training"), on="image"
    )
    assert set(pseudo_labelled.for_fold) == {0, 1, 2, 3}
    assert pseudo_labelled.label_y.isna().all()
    assert not (
        (pseudo_labelled.fold == pseudo_labelled.for_fold) & (pseudo_labelled.for_fold > 0)
    ).any()
    assert not pseudo_labelled.duplicated(["for_fold", "image"]).any()


def test_only_new_images_are_computed_and_a_kill_loses_no_batch(
    trained_project, tmp_path, backbones
):
    results, opened, pixels = trained_project / RESULTS, [], ImageLoader.load_pixels

    def classify(limit):
        def load_counted(loader, name, *others):
            if len(opened) == limit:
                raise KeyboardInterrupt
            opened.append(name)
            return pixels(loader, name, *others)

        opened.clear()
        arguments = (
            results / "tables/images.csv",
            tmp_path,
            1,
            tmp_path / "a.csv",
            tmp_path / "b.csv",
        )
        with mock.patch.object(ImageLoader, "load_pixels", load_counted):
            classify_archive(
                trained_project / "images", FULL_CROP, results / "model", 5, *arguments
            )

    with pytest.raises(KeyboardInterrupt):
        classify(limit=100)
    classify(limit=None)
    expected, resumed = (
        read_table(trained_project, "classified"),
        read_study_table(tmp_path / "a.csv"),
    )
    assert len(opened) == len(expected) - 96
    pd.testing.assert_frame_equal(resumed, expected, atol=0.01)
    classify(limit=0)


def test_cached_features_depend_on_the_weights_and_the_settings(
    trained_project, tmp_path, weights, backbones
):
    images = read_table(trained_project, "training")[:2]
    changed = load_file(weights)
    changed["conv1.weight"] = changed["conv1.weight"] * 2
    save_file(changed, tmp_path / "changed")
    cache_directory = shutil.copytree(
        trained_project / CACHE_DIRECTORY, tmp_path / "stores", ignore=lambda *_: ["fits"]
    )

    def extract_features(weights=weights, crop=FULL_CROP, size=SIZE, augmentation_seed=()):
        loader = ImageLoader(trained_project / "images", crop, size)
        return FeatureExtractor("resnet18", "frozen", weights, loader, cache_directory, 1).extract(
            images, augmentation_seed
        )

    with mock.patch.object(ImageLoader, "load_pixels", side_effect=AssertionError):
        stored = extract_features()
        for change in ({"weights": tmp_path / "changed"}, {"crop": (0, 0, 1, 0.5)}, {"size": 32}):
            with pytest.raises(AssertionError):
                extract_features(**change)
        assert np.abs(extract_features(augmentation_seed=(1, 0)) - stored).max() > 0.1
    with pytest.raises(UserError, match="changed while the study ran"):
        ImageLoader(trained_project / "images", FULL_CROP, SIZE).load_pixels(
            images.image[0], images.sha256[1]
        )


def test_a_saved_model_is_checked(trained_project, tmp_path):
    model = shutil.copytree(trained_project / RESULTS / "model", tmp_path / "model")
    assert read_model_metadata(model, FULL_CROP)["classes"] == example.STATES
    with pytest.raises(UserError, match=r"was trained with `images.crop"):
        read_model_metadata(model, (0, 0, 1, 0.5))
    (model / "head.safetensors").write_bytes(b"")
    with pytest.raises(UserError, match="is damaged"):
        read_model_metadata(model, FULL_CROP)
    (model / "model.json").write_text(json.dumps(read_json(model / "model.json") | {"format": 2}))
    with pytest.raises(UserError, match="format version 2"):
        read_model_metadata(model, FULL_CROP)


@pytest.mark.parametrize("trainable", [False, True])
def test_resnet18_gives_the_features_of_timm(backbones, weights, trainable):
    y, x, channel = np.mgrid[:64, :64, :3]
    pattern = ((7 * x + 3 * y * (channel + 1) + x * y // 5) % 256).astype(np.uint8)
    network = backbones.load_network("resnet18", weights, 64, trainable=trainable)
    maps = network(backbones.standardise_pixels(pattern[None])).numpy()
    # Means over 64 channels each, from timm 1.1.0 on PyTorch 2.13.
    expected = [0.251522, 0.396397, 0.205837, 0.321361, 0.324745, 0.281238, 0.327590, 0.443259]
    assert maps.mean(axis=(0, 1, 2)).reshape(8, -1).mean(axis=1) == pytest.approx(
        expected, abs=1e-5
    )


def test_missing_or_wrong_weights_are_an_error(tmp_path, backbones, weights):
    with pytest.raises(UserError, match=r"model\.safetensors: cannot be read"):
        fetch_weights(str(tmp_path), tmp_path / "copy")
    with pytest.raises(UserError, match="is not a directory"):
        fetch_weights(str(tmp_path / "no/such/folder"), tmp_path / "copy")
    tensors = load_file(weights)
    del tensors["layer4.1.conv2.weight"]
    save_file(tensors, tmp_path / "short")
    with pytest.raises(UserError, match="do not fit resnet18"):
        backbones.load_network("resnet18", tmp_path / "short", 32)


def test_fine_tuning_learns_and_resumes_where_it_was_killed(
    trained_project, tmp_path, weights, backbones
):
    from foredune.studies.beach_state.models import fine_tune as tuning

    images = (
        read_table(trained_project, "training")
        .query("label in ['Ref', 'TBR']")
        .groupby("label")
        .head(6)
    )
    images = images.astype({"label": "category"})
    loader = ImageLoader(trained_project / "images", FULL_CROP, 96)
    pretrained = FeatureExtractor("resnet18", "fine-tune", weights, loader, tmp_path, 1)
    settings = FineTuningConfig(epochs=2, batch_size=6, learning_rate=0.01)
    uninterrupted, killed = tmp_path / "whole", tmp_path / "killed"
    epochs, learning_rate = [], tuning.get_learning_rate

    def record_epoch(settings, epoch):
        if epochs == [0]:
            # The state after a kill in the second epoch.
            shutil.copytree(uninterrupted, killed)
        epochs.append(epoch)
        return learning_rate(settings, epoch)

    with mock.patch.object(tuning, "get_learning_rate", record_epoch):
        for directory in (uninterrupted, killed):
            tuning.run_fine_tuning(pretrained, images, True, settings, 1, directory)
    assert epochs == [0, 1, 1]
    for name in ("model.safetensors", "head.safetensors"):
        assert (killed / name).read_bytes() == (uninterrupted / name).read_bytes()
    before, after = (
        load_file(path)["conv1.weight"] for path in (weights, uninterrupted / weights.name)
    )
    assert 0 < np.abs(after - before).max() < 0.1
    losses = re.findall(r"loss (\S+)", (uninterrupted / "losses.txt").read_text())
    assert float(losses[1]) < float(losses[0])
    rates = [tuning.get_learning_rate(FineTuningConfig(), epoch) for epoch in (0, 9, 10, 20, 39)]
    assert rates == pytest.approx([1e-3, 1e-3, 1e-4, 1e-5, 1e-6])


def test_grad_cam_highlights_the_discriminative_half_of_the_image(tmp_path, weights, backbones):
    from foredune.studies.beach_state.models.saliency import compute_saliency_maps

    pixels = np.full((2, 160, 160, 3), 128, np.uint8)
    pixels[1, :, 96:] = 255 * (np.arange(160) // 6 % 2)[:, None, None]
    loader = mock.Mock(crop=FULL_CROP, size=160, load_pixels=lambda name, *_: pixels[int(name)])
    images = pd.DataFrame(
        {"image": ["0", "1"], "sha256": ["0", "1"], "label": pd.Categorical([0, 1])}
    )
    features = FeatureExtractor("resnet18", "frozen", weights, loader, tmp_path, 1)
    maps = compute_saliency_maps(
        Classifier(features, fit_head(features.extract(images), np.arange(2), 0.01)), images
    )
    assert maps["predicted"].tolist() == [0, 1]
    for name in ("grad_cam", "guided"):
        saliency = maps[name][1].astype(float)
        assert saliency[:, 80:].sum() > 0.8 * saliency.sum()


def test_a_round_selects_the_most_probable_images_of_each_class():
    first = np.array([0.99, 0.98, 0.97, 0.96, 0.6, 0.15])
    pool = pd.DataFrame({"label": pd.Categorical([None] * 6, ["A", "B"])})
    pseudo_labelled = select_pseudo_labels(
        pool, np.log(np.c_[first, 1 - first]), SelfTrainingConfig()
    )
    assert pseudo_labelled.label.to_dict() == {0: "A", 1: "A", 5: "B"}


def test_the_temperature_corrects_overconfidence():
    rng = np.random.default_rng(0)
    logits = rng.normal(0, 2, (5000, 4))
    truth = (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)
    assert fit_temperature(3 * logits, truth) == pytest.approx(3, rel=0.05)


def test_images_to_label_have_the_smallest_margins_on_distinct_days():
    first = np.array([0.5, 0.52, 0.55, 0.9, 0.6])
    times = pd.to_datetime([10, 11, 12, 35, 60], unit="h")
    images = pd.DataFrame({"image": list("abcde"), "time_utc": times, "label": ["A", *[None] * 4]})
    listed = select_images_to_label(images, np.c_[first, 1 - first], ["A", "B"], 2)
    assert listed.image.tolist() == ["b", "e"]


def test_fine_tuning_requests_a_gpu_for_each_fold(tmp_path):
    config = yaml.safe_load((ROOT / "config/beach-state-paper.yaml").read_text())
    config["beach-state"]["gpu"] = {"gres": "gpu:a100:1", "partition": "fast"}
    (tmp_path / "config").mkdir()
    (tmp_path / "config/config.yaml").write_text(yaml.safe_dump(config))
    jobs = run_cli("run", tmp_path, "--dry-run").split("rule ")
    gpu_jobs = [job for job in jobs if "gres=gpu:a100:1" in job and "slurm_partition=fast" in job]
    assert len(gpu_jobs) == 21
    assert all(job.startswith("train_beach_models") for job in gpu_jobs)
