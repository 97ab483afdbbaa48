"""Compare with the USGS net shoreline movement at Deering. Exits 1 if a target is missed."""

import os
import sys
from pathlib import Path

import geopandas as gpd
import pandas as pd

TOLERANCE_M, TRANSECT_COUNT = 0.05, 12_888
table_directory = Path(__file__).parent / "results/shoreline/tables"
data_directory = Path(os.environ["FOREDUNE_DATA"], "data/observations/chukchi_usgs")

usgs = (
    gpd.read_file(data_directory / "Deering_transect_points_2016_fw.shp")
    .set_index("FID_WestCh")
    .NSM
)
# The USGS figure runs from the first survey after 1970 to the last.
change = (
    pd.read_csv(table_directory / "positions.csv")
    .query("time > '1970'")
    .groupby("transect")
    .change_m
)
max_error_m = ((change.last() - change.first())[usgs.index] - usgs).abs().max()
forecast_count = pd.read_csv(table_directory / "forecast.csv").dropna().transect.nunique()
print(f"Net movement on {usgs.size} transects at Deering: within {max_error_m:.4f} m of USGS.")
print(f"{forecast_count} transects have a forecast. On the last survey, held out:")
print(
    pd.read_csv(table_directory / "scores.csv")
    .dropna(axis=1, how="all")
    .round(3)
    .to_string(index=False)
)
sys.exit(int(not max_error_m <= TOLERANCE_M or forecast_count != TRANSECT_COUNT))
