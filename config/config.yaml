# What `make run` runs: the dune demo and a small calibration, on synthetic coasts. For your own
# coast, start from `foredune init DIR --study NAME`. See README.md in this directory.
preset: dune-demo

calibrate: # a twin experiment on a nourishment
  engine: area
  parameters: {f_sus: [0.1, 1], gamma: [0.55, 0.8], d50: [0.0002, 0.00035]}
  runs: 32
  areas:
    south: {polygon: [[0, 300], [800, 300], [800, 1250], [0, 1250]]}
    centre: {polygon: [[0, 1250], [800, 1250], [800, 1950], [0, 1950]]}
    north: {polygon: [[0, 1950], [800, 1950], [800, 2900], [0, 2900]]}
  twin:
    values: {f_sus: 0.7, gamma: 0.72, d50: 0.00025}
    at: [2020-11-01, 2020-12-01, 2021-01-01]
  until: 2020-12-01

engines:
  area:
    bathymetry: {file: example/nourishment.csv} # synthetic
    shore_normal_deg: 270
    waves: {file: example/waves.csv} # synthetic
    start: 2020-10-01
    end: 2021-01-01
    tide_amplitude_m: 0.7
    alongshore_cell_m: 50
    focus: [[680, 900], [680, 2300]]
    parameters: {d50: 0.00025, f_sus_w: 0.5, f_bed_w: 0.5, theta_sd: 0.5}
