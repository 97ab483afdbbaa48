"""Figures of the classifier: scores, confusion matrices and saliency maps."""

from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from foredune.reporting.figures import BLUE, GREY, RED, YELLOW, ReportFigure, create_figure
from foredune.studies.beach_state.config import VARIANT_COLUMNS
from foredune.studies.beach_state.figures.series import draw_matrix, set_class_ticks

BACKBONE_NAMES = {
    "resnext50": "ResNeXt50",
    "resnet50": "ResNet50",
    "resnet18": "ResNet18",
    "vgg16": "VGG16",
    "densenet121": "DenseNet121",
}
PROTOCOLS = {"folds": "the folds held out", "test": "the test images"}


def format_variant(backbone: str, augmented: bool, self_trained: bool) -> str:
    return (
        BACKBONE_NAMES[backbone] + " + augmentation" * augmented + " + self-training" * self_trained
    )


def _draw_confusion(
    protocol: str, counts: pd.DataFrame, by_class: pd.DataFrame, classes: list[str]
) -> ReportFigure:
    figure, (matrix, bars) = create_figure(1, 2, 4)
    draw_matrix(matrix, counts.images.to_numpy().reshape(len(classes), -1), classes, "d")
    matrix.set(title="Images", xlabel="Predicted", ylabel="Label")
    for index, (score, colour) in enumerate(
        {"precision": YELLOW, "recall": GREY, "f1": BLUE}.items()
    ):
        x = np.arange(len(classes)) + 0.27 * (index - 1)
        bars.bar(x, by_class[score], 0.27, color=colour, label=score.title())
    set_class_ticks(bars.xaxis, classes)
    bars.set(ylim=(0, 1), ylabel="Score")
    bars.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=3)
    caption = f"The chosen model's confusion matrix and scores on {PROTOCOLS[protocol]}."
    return ReportFigure(f"confusion-{protocol}", caption, figure)


def _draw_ablations(scores: pd.DataFrame) -> ReportFigure:
    figure, (axes,) = create_figure(1, 1, 1.1 + 0.3 * len(scores))
    y, colours = np.arange(len(scores)), np.where(scores.chosen, RED, BLUE)
    axes.hlines(y, scores.f1_low, scores.f1_high, colours.tolist())
    axes.scatter(scores.f1, y, c=colours)
    names = map(format_variant, *(scores[column] for column in VARIANT_COLUMNS))
    axes.set_yticks(y, [n + " (chosen)" * c for n, c in zip(names, scores.chosen, strict=True)])
    axes.set(xlabel="Macro F1 on the folds held out", ylim=(len(scores) - 0.5, -0.5))
    caption = "Each backbone and method on the same folds, with 95 % intervals."
    return ReportFigure("ablations", caption, figure)


def _draw_saliency(
    backbone: str, maps: Mapping[str, np.ndarray], classes: list[str]
) -> ReportFigure:
    pixels, labels, predicted, cam, guided = (
        maps[f"{backbone}.{name}"]
        for name in ("pixels", "label", "predicted", "grad_cam", "guided")
    )
    image_count = len(pixels)
    figure, panels = create_figure(3, image_count, 0.8 + 3 * min(8.6 / image_count, 2.2))
    for i in range(image_count):
        image, overlay, detail = panels[i::image_count]
        image.imshow(pixels[i])
        image.set_title(f"Label: {classes[labels[i]]}\nPredicted: {classes[predicted[i]]}", size=8)
        overlay.imshow(pixels[i].mean(axis=-1), cmap="gray", vmin=0, vmax=255)
        overlay.imshow(cam[i].astype(float), cmap="inferno", vmin=0, vmax=1, alpha=0.6)
        guided_map = guided[i].astype(float)
        detail.imshow(guided_map, cmap="gray_r", vmin=0, vmax=np.quantile(guided_map, 0.995) or 1)
    for axes in panels:
        axes.set(xticks=[], yticks=[])
        axes.spines[:].set_visible(True)
    for axes, name in zip(
        panels[::image_count], ("Image", "Grad-CAM", "Guided Grad-CAM"), strict=True
    ):
        axes.set_ylabel(name)
    caption = (
        f"Where {BACKBONE_NAMES[backbone]} finds the evidence for its prediction, in held-out "
        "images. Grad-CAM is brightest, and guided Grad-CAM darkest, where it is strongest."
    )
    return ReportFigure(f"saliency-{backbone}", caption, figure)


def draw_skill(
    read_table: Callable[[str], pd.DataFrame], saliency: Path, classes: list[str]
) -> Iterator[ReportFigure]:
    scores, by_class, counts = map(read_table, ("scores", "class_scores", "confusion"))
    by_class = by_class.merge(scores[scores.chosen][["protocol", *VARIANT_COLUMNS]])
    for protocol, confusion in counts.groupby("protocol"):
        protocol_scores = by_class[by_class.protocol == protocol]
        yield _draw_confusion(str(protocol), confusion, protocol_scores, classes)
    if len(folds := scores[scores.protocol == "folds"]) > 1:
        yield _draw_ablations(folds)
    with np.load(saliency) as maps:
        for backbone in folds.backbone.unique():
            yield _draw_saliency(backbone, maps, classes)
