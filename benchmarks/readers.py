"""Time the readers on 30 years at 10 minutes, in each layout, and `foredune inspect` from cold.

    python benchmarks/readers.py [YEARS]

The records are synthetic. Exits 1 if a layout gives other values than the plain table.
"""

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import timing

from foredune.io.config import GaugeRecordConfig
from foredune.io.records.reader import read_levels


def generate_layouts(years: int) -> Iterator[tuple[str, str]]:
    """Yield each layout's name, and the same water levels as text in that layout."""
    times = np.datetime64("1990-01-01T00:00") + 10 * np.arange(years * 52_596)
    noise = np.random.default_rng(1).normal(0, 10, times.size)
    levels = np.round(100 * np.sin(np.arange(times.size) / 11.86) + noise).astype(int).tolist()
    utc, met = (np.datetime_as_string(times + shift).tolist() for shift in (0, 60))

    def format_digits(timestamp: str, delimiter: str = "") -> str:
        return delimiter.join(
            [timestamp[:4], timestamp[5:7], timestamp[8:10], timestamp[11:13], timestamp[14:]]
        )

    rows = (f"{t},1.25,8.5,270,{v / 100}\n" for t, v in zip(utc, levels, strict=True))
    yield "plain CSV", "time_utc,hs_m,tp_s,direction_deg,level_m\n" + "".join(rows)
    rows = (
        f"{format_digits(t, ' ')} 270 5.0 6.0 1.25 8.50 5.20 270 1013.2 9.1 9.5 7.0 99.0 "
        f"{v / 30.48:.3f}\n"
        for t, v in zip(utc, levels, strict=True)
    )
    header = "#YY MM DD hh mm WDIR WSPD GST WVHT DPD APD MWD PRES ATMP WTMP DEWP VIS TIDE\n"
    yield "NDBC", header + "".join(rows)
    rows = (f"{format_digits(t)}   {v / 100:.4f}\n" for t, v in zip(utc, levels, strict=True))
    yield "NOOS", "# Location : a\n# Unit : waterlevel\n# Timezone : GMT\n" + "".join(rows)
    span = ";".join(f"{format_digits(t)[:8]};{format_digits(t)[8:]}" for t in (met[0], met[-1]))
    rows = (f"{v}/0:" + "\n" * (n % 20 == 19) for n, v in enumerate(levels))
    yield "DIA", f"[W3H]\nPAR;WATHTE\nEHD;I;cm\n[RKS]\nTYD;{span};10;min\n[WRD]\n" + "".join(rows)
    header = "MEETPUNT_IDENTIFICATIE;GROOTHEID_CODE;EENHEID_CODE;WAARNEMINGDATUM;WAARNEMINGTIJD;"
    header += "NUMERIEKEWAARDE;KWALITEITSOORDEEL_CODE" + ";OTHER" * 34 + "\n"
    rows = (
        f"Alpha;WATHTE;cm;{t[8:10]}-{t[5:7]}-{t[:4]};{t[11:]}:00;{v};Normale waarde{';NVT' * 34}\n"
        for t, v in zip(met, levels, strict=True)
    )
    yield "Waterinfo bulk export", header + "".join(rows)


def main(years: int) -> None:
    reference: pd.Series | None = None
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "record.txt")
        record = GaugeRecordConfig(file=str(path))
        path.write_text(next(generate_layouts(1))[1])
        timing.time_command("inspect, one year, from a cold start", "inspect", path)
        for name, text in generate_layouts(years):
            size_mb = path.write_text(text) / 1e6
            del text
            results: list[pd.Series] = []
            timing.time_call(
                f"{name}, {size_mb:.0f} MB", results.extend, map(read_levels, [record])
            )
            [levels] = results
            reference = levels if reference is None else reference
            if not (
                levels.index.equals(reference.index) and np.allclose(levels, reference, atol=1e-3)
            ):
                sys.exit(f"{name} gives other levels than the plain table.")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 30)
