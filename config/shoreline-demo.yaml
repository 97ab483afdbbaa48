# A shoreline forecast for a synthetic Arctic coast. To use your own, change the files below.
# Paths are relative to the study directory. docs/settings.md lists every setting.
seed: 1

shoreline:
  shorelines: # lines with a date and, if known, an uncertainty
    file: example/arctic/shorelines.geojson # synthetic
    crossing: seaward # which one counts where a survey crosses a transect twice
  # table: {file: positions.csv, units: m} # in place of shorelines; long, wide or CoastSat
  transects:
    file: example/arctic/transects.geojson
  distance_increases: landward # these transects start at sea; CoastSat's start on land (seaward)
  cleaning:
    min_surveys: 4
    outlier_sd: 6
    smooth_m: 0
  # waves: {file: waves.csv, hs: hs_m, tp: tp_s, direction: direction_deg}
  temperature: # optional; the mean of August and September
    observed: example/arctic/observed.nc
    scenarios: # for each climate model one file, or a list such as [historical.nc, rcp85.nc]
      RCP 2.6:
        a: example/arctic/a-rcp26.nc
        b: example/arctic/b-rcp26.nc
        c: example/arctic/c-rcp26.nc
        d: example/arctic/d-rcp26.nc
        e: example/arctic/e-rcp26.nc
      RCP 8.5:
        a: example/arctic/a-rcp85.nc
        b: example/arctic/b-rcp85.nc
        c: example/arctic/c-rcp85.nc
        d: example/arctic/d-rcp85.nc
        e: example/arctic/e-rcp85.nc
  kernels: [trend, level, spectral] # rolling-origin validation picks one
  forecast:
    until: 2060-09-30
    every: year
