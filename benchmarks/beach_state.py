"""Time the beach-state study: each backbone, a large archive, and the search for motifs.

    python benchmarks/beach_state.py [backbones] [archive] [sequences]

It runs on one core, on synthetic images and states. Exits 1 if a target is missed.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from timing import print_steps, time_call, time_command, write_config

from foredune.io.files import hash_file
from foredune.studies.beach_state import example
from foredune.studies.beach_state.config import HUB_NAMES, SequenceConfig
from foredune.studies.beach_state.models.classifier import Classifier, Head
from foredune.studies.beach_state.models.features import BATCH_SIZE, FeatureExtractor
from foredune.studies.beach_state.models.motifs import find_motifs
from foredune.studies.beach_state.models.preprocessing import ImageLoader
from foredune.studies.beach_state.models.series import StateSeries
from foredune.studies.beach_state.steps.weights import fetch_weights

MIN_RELATIVE_THROUGHPUT, MOTIFS_TARGET_S = 0.8, 10
STATE_COUNT, SIZE, IMAGE_COUNT, ARCHIVE_DAYS = 100_000, 224, 32, 7000
WIDTHS = (760, 2016)  # pixels, as the two cameras at Tairua Beach


def benchmark_backbones(directory: Path) -> bool:
    """Classifying includes reading, hashing and decoding each file, and storing its features."""
    names = [f"{index}.jpg" for index in range(IMAGE_COUNT)]
    for index, name in enumerate(names):
        image = example.draw_timex("TBR", index, 0, index, WIDTHS[index % 2])
        image.save(directory / name, quality=75)
    images = pd.DataFrame({"image": names, "sha256": [hash_file(directory / n) for n in names]})
    loader, blank = (
        ImageLoader(directory, (0, 0, 1, 1), SIZE),
        np.zeros((BATCH_SIZE, SIZE, SIZE, 3), np.uint8),
    )
    print(f"Images a second at {SIZE} pixels, by CPU time (and by wall time)")
    relative_throughput = {}
    for backbone, source in HUB_NAMES.items():
        fetch_weights(source, directory / backbone)
        for mode in ("frozen", "fine-tune"):
            features = FeatureExtractor(backbone, mode, directory / backbone, loader, directory, 1)
            width = features.forward(blank).shape[1]
            model = Classifier(features, Head(np.ones((width, 7)), np.zeros(7)))
            bare = BATCH_SIZE / np.mean(
                [time_call("", features.forward, blank) for _ in range(2)], axis=0
            )
            rate = IMAGE_COUNT / np.array(time_call("", model.compute_logits, images))
            relative_throughput[backbone, mode] = rate[0] / bare[0]
            print(
                f"{backbone:<12}{mode:<10} bare {bare[0]:5.1f} ({bare[1]:5.1f})  classifying "
                f"{rate[0]:5.1f} ({rate[1]:5.1f})  {relative_throughput[backbone, mode]:.0%}",
                flush=True,
            )
    return min(relative_throughput.values()) >= MIN_RELATIVE_THROUGHPUT


def benchmark_archive(directory: Path) -> bool:
    """Twenty years of images, and then one more day of them."""
    example.write_images(directory / "images", ARCHIVE_DAYS)
    example.sample_labels(ARCHIVE_DAYS, 0.01)[:-5].to_csv(directory / "labels.csv", index=False)
    later = [
        directory / "images" / name
        for name in example.generate_true_series(ARCHIVE_DAYS).image[-6:]
    ]
    for path in later:
        path.rename(path.with_suffix(".later"))
    images = {"folder": "images", "table": {"file": "labels.csv"}}
    study = {"images": images, "backbone": "resnet18", "training": {"size": 64}, "unlabelled": 1000}
    write_config(directory, {"beach-state": study})
    time_command(
        f"{6 * ARCHIVE_DAYS} images, ResNet18 at 64 pixels", "run", directory, "--cores", 1
    )
    print_steps(directory)
    model = hash_file(directory / "results/beach-state/model/model.json")
    for path in later:
        path.with_suffix(".later").rename(path)
    time_command("6 new images", "run", directory, "--cores", 1)
    print_steps(directory)
    tables = directory / "results/beach-state/tables"
    series = pd.read_csv(tables / "series.csv", parse_dates=["time_utc"])
    merged = series.merge(
        example.generate_true_series(ARCHIVE_DAYS), on="time_utc", suffixes=("", "_true")
    )
    for column in ("unsmoothed", "state", "state_true"):
        changes = (merged[column] != merged[column].shift()).sum() - 1
        accuracy = (merged[column] == merged.state_true).mean()
        print(f"{column:<12}{accuracy:7.1%} correct, {changes} changes")
    return model == hash_file(directory / "results/beach-state/model/model.json")


def generate_daylight_times(count: int) -> np.ndarray:
    """Twelve times a day."""
    index = np.arange(count)
    return np.datetime64("1898-11-01T18", "s") + (index // 12 * 24 + index % 12) * 3600


def benchmark_sequences(directory: Path) -> bool:
    """A series that changes at nearly every step is the slowest case."""
    times, classes, seconds = generate_daylight_times(STATE_COUNT), list("ABCDFGH"), []
    for persistence in (0, 0.85):
        matrix = persistence * np.eye(7) + (1 - persistence) / 7
        states = example.simulate_markov_chain(matrix, STATE_COUNT, np.random.default_rng(3))
        label = f"motifs in {STATE_COUNT} states, {np.count_nonzero(np.diff(states))} changes"
        series = StateSeries(times, states, classes, 36)
        seconds.append(time_call(label, find_motifs, series, SequenceConfig(), 1).cpu_s)
    chains = (
        example.simulate_markov_chain(matrix, 3000, np.random.default_rng(n)) for n in range(100)
    )
    null_series = (StateSeries(times[:3000], chain, classes, 6) for chain in chains)
    false_positives = sum(
        find_motifs(s, SequenceConfig(shuffles=39), 1).p_value.min() <= 0.05 for s in null_series
    )
    print(f"Of 100 series of 3000 states without any motif, {false_positives} were given one")
    write_config(directory, {"beach-state": {"states": {"file": "states.csv", "error_rate": 0.1}}})
    for count in (STATE_COUNT, 10 * STATE_COUNT):
        states = example.simulate_markov_chain(matrix, count, np.random.default_rng(3))
        table = pd.DataFrame(
            {"time_utc": generate_daylight_times(count), "state": np.array(classes)[states]}
        )
        table.to_csv(directory / "states.csv", index=False)
        time_command(f"{count} states, smoothed, to the report", "run", directory, "--cores", 1)
        print_steps(directory)
    return max(seconds) < MOTIFS_TARGET_S


def main() -> int:
    benchmarks = {
        "backbones": benchmark_backbones,
        "archive": benchmark_archive,
        "sequences": benchmark_sequences,
    }
    passed = []
    for name in sys.argv[1:] or benchmarks:
        with tempfile.TemporaryDirectory() as scratch:
            passed.append(benchmarks[name](Path(scratch)))
    return int(not all(passed))


if __name__ == "__main__":
    sys.exit(main())
