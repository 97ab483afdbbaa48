"""Measure the gain from self-training and from the list of images to label, with 5 % of labels.

    python validation/shore-scenes/score.py

Run the study first: this reads its cached features. Scores are on the test images.
"""

import os
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats
from scipy.special import softmax
from sklearn.metrics import f1_score

from foredune.config.loader import CONFIG_PATH, load_config
from foredune.io.result_tables import write_table
from foredune.studies.beach_state.config import CACHE_DIRECTORY, FINAL_FOLD, WEIGHTS_FILE
from foredune.studies.beach_state.inputs.labels import read_study_table
from foredune.studies.beach_state.models.features import FeatureExtractor
from foredune.studies.beach_state.models.linear_probe import fit_linear_probe
from foredune.studies.beach_state.models.preprocessing import ImageLoader
from foredune.studies.beach_state.models.self_training import run_self_training
from foredune.studies.beach_state.steps.archive import select_images_to_label
from foredune.studies.beach_state.steps.train import split_fold

LABELLED_FRACTION, SEEDS = 0.05, range(1, 6)

os.chdir(Path(__file__).parent)
config, results = load_config(CONFIG_PATH), Path("results/beach-state")
study = config.studies["beach-state"]
loader = ImageLoader(Path(study.images.folder), study.images.crop, study.training.size)
weights = results / "model" / WEIGHTS_FILE
features = FeatureExtractor(study.backbone, "frozen", weights, loader, Path(CACHE_DIRECTORY), 1)
table = read_study_table(results / "tables/training.csv").astype({"label": "category"})
train, _, test = split_fold(table, FINAL_FOLD)


def fit(images, _round=0):
    return fit_linear_probe(
        features, images, study.training.augment, study.training.frozen, config.seed
    )


def compute_f1(model):
    return f1_score(
        test.label.cat.codes, model.compute_logits(test).argmax(axis=1), average="macro"
    )


def run_trial(seed):
    labelled = train.groupby("label").sample(frac=LABELLED_FRACTION, random_state=seed)
    hidden = train.drop(labelled.index)
    pool = hidden.assign(label=hidden.label.where(np.zeros(len(hidden), bool)), time_utc=pd.NaT)
    generations = list(run_self_training(fit, labelled, pool, study.training.self_training))
    teacher, (student, training_images) = generations[0][0], generations[-1]
    pseudo_labelled = training_images[training_images["round"] > 0]
    probabilities, classes = (
        softmax(teacher.compute_logits(pool), axis=1),
        train.label.cat.categories,
    )
    listed = select_images_to_label(pool, probabilities, list(classes), len(labelled)).index
    drawn = hidden.sample(len(labelled), random_state=seed)
    return {
        "seed": seed,
        "labels": len(labelled),
        "labels_only": compute_f1(teacher),
        "self_trained": compute_f1(student),
        "pseudo_labels": len(pseudo_labelled),
        "pseudo_labels_right": (
            pseudo_labelled.label == hidden.label[pseudo_labelled.index]
        ).mean(),
        "twice_the_labels_at_random": compute_f1(fit(pd.concat([labelled, drawn]))),
        "twice_the_labels_from_the_list": compute_f1(
            fit(pd.concat([labelled, hidden.loc[listed]]))
        ),
    }


trials = pd.DataFrame(map(run_trial, SEEDS))
write_table(Path("results/few_labels.csv"), trials)
print(trials.set_index("seed").T.assign(mean=lambda t: t.mean(axis=1)).round(3).to_string())
for better, worse in (
    ("self_trained", "labels_only"),
    ("twice_the_labels_from_the_list", "twice_the_labels_at_random"),
):
    low, high = stats.ttest_rel(trials[better], trials[worse]).confidence_interval()
    gain = (trials[better] - trials[worse]).mean()
    print(
        f"{better} minus {worse}: {gain:+.3f} (95 % interval over seeds {low:+.3f} to {high:+.3f})"
    )
