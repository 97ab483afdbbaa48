"""Put the Hatteras Island data into ordinary GIS files, in work/inputs beside this script.

FOREDUNE_DATA=/path/to/data python validation/hatteras/prepare.py
"""

import os
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import rasterio
from shapely import LineString

DATA_DIRECTORY = Path(os.environ["FOREDUNE_DATA"], "data/observations/hatteras_nc12")
OUTPUT_DIRECTORY = Path(__file__).parent / "work/inputs"
# The source measures distances west of a datum line, on east-west lines 100 m apart.
DATUM_EAST, LINE_ZERO_NORTH, LINE_SPACING_M = 460198.6, 3897661.54, 100
CELL_M, NO_DATA = 10, -10
STORM_BY_IMAGE_DATE = {"2009-11-15": "Ida", "2011-08-27": "Irene", "2013-04-06": "Sandy"}


def write_line(name, distances, domains):
    north = LINE_ZERO_NORTH + LINE_SPACING_M * distances.index.to_numpy()
    points = np.c_[DATUM_EAST - distances.to_numpy(), north]
    line = LineString(points[north <= domains.total_bounds[3] + LINE_SPACING_M])
    gpd.GeoSeries([line], crs=domains.crs).to_file(OUTPUT_DIRECTORY / f"{name}.geojson")


def write_mosaic(domains):
    """The boxes are not on one grid, so each moves by up to half a cell."""
    west, south, east, north = domains.total_bounds
    rows = north - CELL_M * (np.arange(round((north - south) / CELL_M)) + 0.5)
    mosaic = np.full((rows.size, round((east - west) / CELL_M) + 1), NO_DATA, np.float32)
    boxes = domains.bounds.sort_values("miny")
    row_domain = boxes.index[(boxes.miny.searchsorted(rows) - 1).clip(0)]
    with np.load(DATA_DIRECTORY / "elevation_2009.npz") as elevation:
        for domain, box in boxes.iterrows():
            elevations, left = elevation[f"domain_{domain}"], round((box.minx - west) / CELL_M)
            source_rows = ((box.maxy - rows[row_domain == domain]) // CELL_M).clip(
                0, len(elevations) - 1
            )
            mosaic[row_domain == domain, left : left + elevations.shape[1]] = elevations[
                source_rows.astype(int)
            ]
    with rasterio.open(
        OUTPUT_DIRECTORY / "elevation.tif",
        "w",
        "GTiff",
        *mosaic.shape[::-1],
        count=1,
        dtype="float32",
        nodata=NO_DATA,
        crs=domains.crs,
        transform=rasterio.Affine(CELL_M, 0, west, 0, -CELL_M, north),
    ) as raster:
        raster.write(mosaic, 1)


def main():
    OUTPUT_DIRECTORY.mkdir(parents=True, exist_ok=True)
    domains = gpd.read_file(DATA_DIRECTORY / "domains.geojson").set_index("domain_id").geometry
    write_mosaic(domains)
    road = pd.read_csv(DATA_DIRECTORY / "road_1978_offsets.csv")
    write_line("road", road.groupby("LineID").ORIG_LEN.mean(), domains)
    shore = pd.read_csv(DATA_DIRECTORY / "shoreline_intersections.csv").query("Year == 2009")
    write_line("shoreline", shore.groupby("LineID").NEAR_DIST.mean(), domains)
    observations = pd.read_csv(DATA_DIRECTORY / "overwash_observations.csv")
    observations = observations.assign(
        storm=observations.Imagery_Date.map(STORM_BY_IMAGE_DATE)
    ).dropna(subset="storm")
    gpd.GeoDataFrame(
        observations[["storm", "domain", "overwash"]],
        geometry=domains[observations.domain].to_numpy(),
        crs=domains.crs,
    ).to_file(OUTPUT_DIRECTORY / "overwash.geojson")


if __name__ == "__main__":
    main()
