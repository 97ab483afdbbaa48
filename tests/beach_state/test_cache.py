import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from foredune.studies.beach_state.models.cache import FeatureCache


def test_a_cache_file_of_an_earlier_release_is_reused(tmp_path):
    with (
        closing(sqlite3.connect(tmp_path / "measures-v2-054f436407398ebc0121.sqlite")) as database,
        database,
    ):
        database.execute("CREATE TABLE stored (key TEXT PRIMARY KEY, value BLOB)")
        database.execute("INSERT INTO stored VALUES ('a', x'0001')")
    assert FeatureCache(tmp_path, "measures", 2, (0.0, 1.0)).read("ab") == {"a": b"\0\1"}
    assert FeatureCache(tmp_path, "measures", 2, (0.0, 0.5)).read("ab") == {}
    assert FeatureCache(tmp_path, "measures", 3, (0.0, 1.0)).read("ab") == {}


def test_concurrent_writers_lose_no_value(tmp_path):
    expected = {str(index): bytes([index]) for index in range(16)}

    def write_value(key):
        FeatureCache(tmp_path, "features", 1).write({key: expected[key]})

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(write_value, expected))
    assert FeatureCache(tmp_path, "features", 1).read(expected) == expected
