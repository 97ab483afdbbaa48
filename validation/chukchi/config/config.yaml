# The exposed coast of Alaska from Icy Cape to Cape Prince of Wales, from USGS geometries.
seed: 1

shoreline:
  shorelines:
    file: $FOREDUNE_DATA/data/observations/chukchi_usgs/WestChukchi_shorelines.shp
    survey: year
    crossing: seaward
  transects: # their table of attributes is absent, so the row number is the name
    file: $FOREDUNE_DATA/data/observations/chukchi_usgs/WestChukchi_exposed_STepr_rates.shp
  distance_increases: landward
  crs: EPSG:32603
  cleaning:
    min_surveys: 2 # nearly all transects have two or three
    outlier_sd: null # every position is scored
  forecast:
    start: 2030-01-01
    until: 2050-09-01
