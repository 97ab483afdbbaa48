# NC 12 on Hatteras Island: the survey of 2009 against the washover seen after three storms.
# prepare.py makes these files from those below $FOREDUNE_DATA. The datum is NAVD88.
seed: 1

road:
  mhw_m: 0.34
  surveys:
    2009:
      grid: {file: work/inputs/elevation.tif, units: m}
      road: work/inputs/road.geojson
      shoreline: work/inputs/shoreline.geojson
  impacts:
    file: work/inputs/overwash.geojson
    extent: somewhere # a label covers a whole domain of 500 m
  forecast:
    stretch_m: 500
