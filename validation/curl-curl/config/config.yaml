# Curl Curl beach, Sydney: "Beach X" of the ShoreShop 2.0 benchmark.
seed: 1

shoreline:
  table:
    file: $FOREDUNE_DATA/data/observations/shoreshop2_curlcurl/shorelines_obs.csv
    units: m
  transects:
    file: $FOREDUNE_DATA/data/observations/shoreshop2_curlcurl/transect_coords.geojson
  distance_increases: seaward
  cleaning:
    outlier_sd: null # every position is scored
  waves:
    file: $FOREDUNE_DATA/data/observations/shoreshop2_curlcurl/waves_transect5.csv
    time: Datetime
    utc_offset_h: 0
    hs: Hs
    tp: Tp
    direction: Dir
    units: m
  validation:
    after: 2013-12-31
    match_swings: true # the benchmark scores the spread of a forecast, and not only its error
  forecast:
    start: 2019-01-01
    until: 2023-12-31
    every: day
