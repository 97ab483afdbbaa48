# Surveys of two New Jersey beaches, under New York Bight storms. The datum is NAVD88.
seed: 1

stations:
  new-york-bight:
    note: >-
      this forcing is a regional proxy. The buoys and the gauge lie up to 170 km from the
      profiles, and the Battery's surge is that of a harbour.
    waves:
      - &buoy
        file: $FOREDUNE_DATA/data/profiles/new_york_bight/hourly_2002_2022.csv
        units: m
        hs: hs_44065
        tp: tp_44065
        direction: dir_44065
      - {<<: *buoy, hs: hs_44091, tp: tp_44091, direction: dir_44091}
    gauge:
      file: $FOREDUNE_DATA/data/profiles/new_york_bight/hourly_2002_2022.csv
      level: wl_battery
      units: m
    datum_offset_m: -0.85 # the gauge's zero, mean lower low water, in NAVD88
    latitude_deg: 40.7
    longitude_deg: -74.01
    shore_normal_deg: 115
    caps: {hs_m: 12, surge_m: 3.5, duration_h: 96} # waves are limited by the buoys' depth of 25 m

profiles:
  manasquan:
    file: $FOREDUNE_DATA/data/profiles/new_jersey_usace/Bmap_FreeFormat.txt
    units: ft
    x_increases: seaward
    station: new-york-bight
    d50_mm: 0.3 # assumed: the surveys come without grain sizes
    positions: &origins
      file: $FOREDUNE_DATA/data/profiles/new_jersey_usace/beach_profile_network.csv
      line: profile_name
      x: Origin_X
      y: Origin_Y
      crs: EPSG:3424 # assumed: New Jersey State Plane, in feet
  ocean-city:
    file: $FOREDUNE_DATA/data/profiles/new_jersey_usace/OC_2021-2024_Monitoring.dat
    units: ft
    x_increases: seaward
    station: new-york-bight
    d50_mm: 0.3
    positions: *origins

dune:
  profiles: {candidates: 150, typical: 120, benchmark: 74}
  storms: {response: 3, train: 75, stride: 9, benchmark: 10}
  sea_level_rise_m: [0, 0.5]
  replicate: false
  searches: {depths: [], batch_sizes: [], storm_counts: []}
  hindcasts: {sandy: 2012-10-29}
