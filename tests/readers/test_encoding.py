import gzip

import pytest
from hypothesis import given
from hypothesis import strategies as st

from foredune.io.config import WaveRecordConfig
from foredune.io.encoding import decode_text
from foredune.io.records.reader import read_waves

ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "cp1252"]
WORDS = ["Skåne", "Dir (°)", "m³/m", "Île", "€", "\xa0", "ß", "1.5", "A,1,2\n" * 100]


@given(st.lists(st.sampled_from(WORDS)), st.sampled_from(ENCODINGS), st.sampled_from("\n\r"))
def test_text_decodes_identically_in_every_encoding(words, encoding, line_ending):
    text = ",".join(words)
    assert decode_text(text.replace("\n", line_ending).encode(encoding)) == text


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize("compress", [bytes, gzip.compress])
def test_record_is_read_in_every_encoding(tmp_path, encoding, compress):
    rows = "".join(f"2020-01-01 0{hour}:00,Skåne,1,8,270\r\n" for hour in range(2))
    path = tmp_path / "waves.csv"
    path.write_bytes(compress(f"time_utc,station,hs_m,tp_s,Dir (°)\r\n{rows}".encode(encoding)))
    waves = read_waves(WaveRecordConfig(file=str(path), station="Skåne"))
    assert waves.to_numpy().tolist() == [[1, 8, 270]] * 2
