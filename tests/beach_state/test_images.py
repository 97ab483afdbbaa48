import io
import os

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageFilter

from foredune.errors import UserError
from foredune.io.image_directory import hash_directory_metadata
from foredune.io.images import decode_image, parse_name_times
from foredune.studies.beach_state.config import (
    FINAL_FOLD,
    CrossValidationConfig,
    ImageArchiveConfig,
    ImageCleaningConfig,
)
from foredune.studies.beach_state.example import draw_timex
from foredune.studies.beach_state.inputs.cleaning import (
    clean_images,
    find_duplicates,
    measure_images,
)
from foredune.studies.beach_state.inputs.labels import read_catalog
from foredune.studies.beach_state.models.folds import select_training_set
from foredune.studies.beach_state.steps.catalog import require_single_view
from foredune.studies.beach_state.steps.train import split_fold

FULL_CROP = (0, 0, 1, 1)


def create_catalog(directory, names=(), table=None, classes=(), **settings):
    for name in names:
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).touch()
    if table:
        (directory / "labels.csv").write_text(table)
        settings["table"] = {"file": str(directory / "labels.csv")}
    return read_catalog(
        ImageArchiveConfig(folder=str(directory), **settings), classes, training=True
    )


def clean_directory(directory, cache_directory):
    images = create_catalog(directory)
    measures, error_messages = measure_images(directory, images, FULL_CROP, cache_directory, 1)
    return clean_images(images, measures, error_messages, ImageCleaningConfig()).set_index("image")


def test_times_come_from_argus_names_and_from_no_other_number():
    names = [
        "538592400.Sun.Jan.25_17_00_00.GMT.1987.argus02.c0.timex.rect.jpg",
        "2004/daytimex_1091568045.Wed.Aug.04_07_20_45.AEST.2004.narrabn.c5.jpg",
        "1581508801.c1.timex.jpg",
        "2018123110.jpg",
    ]
    expected = ["1987-01-25 17:00:00", "2004-08-03 21:20:45", "2020-02-12 12:00:01", None]
    assert (
        parse_name_times(pd.Series(names), None, None).tolist() == pd.to_datetime(expected).tolist()
    )
    local = pd.Series(["1999/tairua_19990131_0900.jpg"])
    assert parse_name_times(local, "%Y%m%d_%H%M", 12)[0] == pd.Timestamp("1999-01-30 21:00")
    summer = parse_name_times(local, "%Y%m%d_%H%M", "Pacific/Auckland")
    assert summer[0] == pd.Timestamp("1999-01-30 20:00")
    with pytest.raises(UserError, match="needs utc_offset_h"):
        parse_name_times(local, "%Y%m%d_%H%M", None)


def test_any_kind_of_image_decodes_to_the_same_pixels():
    grey = np.arange(24 * 10, dtype=np.uint8).reshape(10, 24)
    image, exif = Image.fromarray(grey), Image.Exif()
    exif[0x0112] = 6
    for other, options in (
        (image.convert("RGBA"), {}),
        (image.convert("P"), {}),
        (Image.fromarray(grey.astype(np.uint16) * 257), {}),
        (image.rotate(90, expand=True), {"exif": exif}),
    ):
        other.save(file := io.BytesIO(), "PNG", **options)
        pixels = np.asarray(decode_image(file.getvalue(), (0.5, 0, 1, 0.5), 32), int)
        assert np.abs(pixels - grey[:5, 12:, None]).max() <= 1


def test_cleaning_reports_each_reason_and_retains_similar_images(tmp_path):
    directory = tmp_path / "images"
    (directory / "TBR").mkdir(parents=True)
    image, other = (draw_timex("TBR", 1, 0, number) for number in (1, 2))
    image.save(directory / "TBR/labelled.png")
    image.resize((384, 240)).save(directory / "copy.jpg", quality=70)
    other.save(directory / "an hour later.JPG")
    other.point(lambda value: value // 8).save(directory / "night.jpg")
    other.filter(ImageFilter.GaussianBlur(10)).save(directory / "rain.jpg")
    (directory / "short.jpg").write_bytes((directory / "copy.jpg").read_bytes()[:2000])
    (directory / "._copy.jpg").touch()
    table = clean_directory(directory, tmp_path)
    assert table.removed.fillna("").to_dict() == {
        "TBR/labelled.png": "",
        "an hour later.JPG": "",
        "copy.jpg": "duplicate",
        "night.jpg": "dark",
        "rain.jpg": "blurred",
        "short.jpg": "unreadable",
    }
    assert table.detail["copy.jpg"] == "repeats TBR/labelled.png"


def test_real_time_exposures_pass_cleaning(tmp_path, reference_data_directory):
    table = clean_directory(reference_data_directory / "data/observations/timex_samples", tmp_path)
    assert table.removed.isna().tolist() == [True] * 7


def test_an_image_replaced_by_one_of_the_same_size_and_date_is_measured_again(tmp_path):
    path = tmp_path / "a.bmp"
    draw_timex("TBR", 1, 0, 1).save(path)
    assert clean_directory(tmp_path, tmp_path).removed.isna().all()
    before, stamp = path.stat(), hash_directory_metadata(tmp_path, "*")
    while path.stat().st_ctime_ns == before.st_ctime_ns:
        Image.new("RGB", (256, 160)).save(path)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert path.stat().st_size == before.st_size
    assert hash_directory_metadata(tmp_path, "*") != stamp
    assert clean_directory(tmp_path, tmp_path).removed.tolist() == ["dark"]


@given(st.integers(0, 1000))
def test_duplicate_search_matches_brute_force(seed):
    rng = np.random.default_rng(seed)
    thumbnails = rng.integers(100, 104, (25, 1)) + (rng.random((25, 256)) < rng.random((25, 1)))
    expected = np.full(25, -1)
    for later in range(25):
        near = np.square(thumbnails[:later] - thumbnails[later]).mean(axis=1) < 1
        expected[later] = next(iter(np.flatnonzero(near & (expected[:later] < 0))), -1)
    assert find_duplicates(thumbnails.astype(np.uint8), 1).tolist() == expected.tolist()


def test_labels_come_from_subdirectories_or_an_inconsistent_table(tmp_path):
    names = ["Ref/a.jpg", "TBR/b.jpg", "TBR/deep/c.png", "d.jpg", "unlabelled/e.jpg"]
    directory_labels = create_catalog(tmp_path, names).label
    assert directory_labels.astype(object).fillna("").tolist() == ["Ref", "TBR", "TBR", "", ""]
    table = "File;Class\nA.JPG;Ref\nC:\\camera\\TBR\\b.jpg; tbr\n./TBR/deep/c.png;TBR\nd.jpg;\n"
    assert create_catalog(tmp_path, table=table).label.equals(directory_labels)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("image,label\nlost.jpg,A\n", "line 2, column image: 'lost.jpg' is not an image in"),
        ("image,label\na.jpg,A\n", "is the name of several images"),
        ("image,label\n2019/a.jpg,A\n2019/a.jpg,B\n", "line 3.*listed twice"),
        ("image,label,time\n2019/a.jpg,A,2019-01-20 10:00\n", "has no time zone"),
        (None, "subdirectories that are dates, not classes"),
    ],
)
def test_ambiguous_labels_are_rejected(tmp_path, table, message):
    with pytest.raises(UserError, match=message):
        create_catalog(tmp_path, ["2019/a.jpg", "2020/a.jpg"], table)


def test_two_cameras_are_not_mixed_into_one_series(tmp_path):
    names = [f"158150{hour}801.c{camera}.timex.jpg" for hour in range(4) for camera in (1, 2)]
    with pytest.raises(UserError, match="Choose one camera"):
        require_single_view(create_catalog(tmp_path, names), tmp_path)
    assert len(create_catalog(tmp_path, pattern="*.c1.*")) == 4


def generate_archive(days):
    hours = (24 * np.arange(days)[:, None] + np.arange(19, 31, 2)).ravel()  # across midnight UTC
    rng, names = np.random.default_rng(0), hours.astype(str)
    codes = [rng.integers(3) if rng.random() < 0.3 and hour < 24 * 70 else -1 for hour in hours]
    times = pd.Timestamp("2021-03-01") + pd.to_timedelta(hours, unit="h")
    columns = {"image": names, "sha256": names, "time_utc": times, "test": hours // 24 == 30}
    return pd.DataFrame(columns | {"label": pd.Categorical.from_codes(codes, list("ABC"))})


@pytest.mark.parametrize("group", ["day", "week"])
def test_no_model_learns_from_the_days_that_it_is_tested_on(group):
    table = select_training_set(
        generate_archive(70), CrossValidationConfig(group=group), 1000, 1, "labels"
    )
    table["day"] = (table.image.astype(int) - 12) // 24
    tested = []
    for fold in range(FINAL_FOLD, 6):
        labelled, pool, held_out = split_fold(table, fold)
        assert len(pool)
        assert len(held_out)
        assert set(held_out.day).isdisjoint([*labelled.day, *pool.day])
        assert {29, 30}.isdisjoint([*labelled.day, *pool.day])
        tested += list(held_out.image)
    assert sorted(tested) == sorted(table.image[table.label.notna()])


def test_later_images_do_not_change_the_training_set():
    before, after = (
        select_training_set(generate_archive(days), CrossValidationConfig(), 50, 1, "")
        for days in (70, 100)
    )
    pd.testing.assert_frame_equal(before, after)


def test_labels_from_too_few_weeks_are_rejected():
    with pytest.raises(UserError, match="fall in 3 weeks, too few for 5 folds"):
        select_training_set(generate_archive(19), CrossValidationConfig(), 50, 1, "labels")
