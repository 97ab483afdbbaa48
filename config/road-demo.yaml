# A road study on a synthetic barrier island. To use your own, change `surveys`, `impacts` and
# `storms`. Paths are relative to the study directory. docs/road.md has the other forms of input.
seed: 1

road:
  mhw_m: 0.35 # mean high water, in the datum of the surveys
  surveys:
    lidar-2018:
      grid: {file: example/road-lidar-2018.tif, units: m} # synthetic
      road: example/road-line.geojson # the centre line; chainage runs from its start
      shoreline: example/road-shoreline.geojson # the ocean's
      spacing_m: 25
    lidar-2024:
      grid: {file: example/road-lidar-2024.tif, units: m}
      road: example/road-line.geojson
      shoreline: example/road-shoreline.geojson
      spacing_m: 25
    # from-a-table: {indicators: indicators.csv, units: ft}
    # from-profiles: {profiles: profiles.csv, transects: transects.csv, x_increases: landward}
  waves: # for the mean direction of storm waves; leave it out if you have none
    - file: example/road-waves.csv

  impacts:
    file: example/road-impacts.csv # storm,start_m,end_m
    unlisted: spared # the file lists only the impacts
  storms: # with the survey before each, and its peak waves and still water level
    Alder: {survey: lidar-2018, hs_m: 5.0, tp_s: 12, water_level_m: 1.3}
    Birch: {survey: lidar-2018, hs_m: 6.0, tp_s: 13, water_level_m: 1.7}
    Cedar: {survey: lidar-2018, hs_m: 5.5, tp_s: 13, water_level_m: 1.5}
    Dogwood: {survey: lidar-2018, hs_m: 4.5, tp_s: 12, water_level_m: 1.2}
    Elm: {survey: lidar-2018, hs_m: 2.5, tp_s: 8, water_level_m: 0.6}
  # model: ../earlier/results/road/model # to score with a saved model, in place of the two above

  miss_cost: 4 # a missed impact is worth this many false alarms
  forecast:
    survey: lidar-2024
    stretch_m: 250
    storms:
      winter-storm: {hs_m: 4.8, tp_s: 11, water_level_m: 1.2}
      hurricane: {hs_m: 6.2, tp_s: 13, water_level_m: 1.8}
