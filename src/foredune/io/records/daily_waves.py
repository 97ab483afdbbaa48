"""Wave records as daily means, from hindcasts with one value a day as well as from buoys."""

import numpy as np
import pandas as pd

from foredune.errors import UserError
from foredune.io.config import WaveRecordConfig
from foredune.io.records.reader import read_files, read_samples


def read_daily_waves(record: WaveRecordConfig) -> pd.DataFrame:
    """Return the columns hs_m, tp_s and direction_deg for every day, with NaN in the gaps."""
    samples = read_samples(record, read_files(record))
    rows = pd.DataFrame({name: pd.Series(s.values, s.hours) for name, s in samples.items()})
    rows = rows.reindex(columns=["hs", "tp", "direction"]).dropna(subset=["hs", "tp"])
    if rows.empty:
        raise UserError(f"{record.label}: has no row with both a wave height and a period.")
    energy, angle = rows.hs**2, np.radians(rows.direction)
    components = {"energy": energy, "tp_s": rows.tp}
    components |= {"east": energy * np.sin(angle), "north": energy * np.cos(angle)}
    days = pd.to_datetime(rows.index.to_numpy() // 24, unit="D")
    daily = pd.DataFrame(components).set_axis(days).resample("D").mean()
    direction = np.degrees(np.arctan2(daily.east, daily.north)) % 360
    return pd.DataFrame({"hs_m": daily.energy**0.5, "tp_s": daily.tp_s, "direction_deg": direction})
