# Kroon et al. (2025) at the Sand Engine, on the built-in area solver.
seed: 1

engines:
  area:
    bathymetry:
      file: $FOREDUNE_DATA/data/netherlands/sandengine_grid/z_dl_12.grd
      x_file: $FOREDUNE_DATA/data/netherlands/sandengine_grid/x_dl_12.grd
      y_file: $FOREDUNE_DATA/data/netherlands/sandengine_grid/y_dl_12.grd
      units: m
      positive: up
      crs: EPSG:28992
    shore_normal_deg: 311.5
    waves:
      file: $FOREDUNE_DATA/data/netherlands/sandengine_forcing/sandmotor_002_2011-2014.wvt
      columns: &columns [time_utc, hs_m, tp_s, direction_deg]
    start: 2011-08-03
    end: 2013-01-03
    tide_amplitude_m: 0.74
    cross_shore_cell_m: 35 # the paper's finest cells, as the default is alongshore
    focus: [[71789, 450910], [73909, 453306]] # 3.2 km around the peninsula
    parameters: # for those that screening drops: the measured d50, and the middle of each range
      {chezy: 65, viscosity: 0.55, diffusivity: 0.55, gamma: 0.675, gamma_max: 0.675,
       alpha_rol: 1.05, beta_rol: 0.105, f_sus: 0.55, f_bed: 0.55, f_sus_w: 0.55, f_bed_w: 0.55,
       d50: 0.000281, fac_dss: 0.8, alpha_bs: 13, alpha_bn: 13, theta_sd: 0.5}

calibrate:
  engine: area
  screening: {trajectories: 20, keep: 5}
  runs: 1024
  report_at: 2012-10-03

  crs: EPSG:28992
  shore_normal_deg: 311.5
  areas:
    all: {parts: [south, centre, north]}
    centre: {file: areas.geojson, feature: centre}
    south: {file: areas.geojson, feature: south}
    north: {file: areas.geojson, feature: north}
    alongside: {parts: [south, north]}
  observations:
    volumes: # de Schipper et al.; the errors are assumed, as README.md explains
      - {area: centre, at: 2013-01-03, change_m3: -1.6e+6, error_m3: 2.0e+5}
      - {area: alongside, at: 2013-01-03, change_m3: 1.12e+6, error_m3: 2.0e+5}
  scores:
    volume: {likelihood: gaussian}
  emulator: {compare_first: [128]}

  twin: # synthetic surveys from a run with these values, for the paper's five scores
    values: {chezy: 60, alpha_rol: 0.7, beta_rol: 0.07, f_sus: 0.7, theta_sd: 0.65}
    at: [2011-09-03, 2011-10-03, 2011-11-03, 2011-12-03, 2012-01-03, 2012-02-03, 2012-03-03,
         2012-04-03, 2012-05-03, 2012-06-03, 2012-07-03, 2012-08-03, 2012-09-03, 2012-10-03]
    scores:
      bed: {area: all, last_only: true}
      bed at the head: {kind: bed, area: centre, last_only: true}
      shoreline: {area: all}
      shoreline at the spit: {kind: shoreline, area: north}
      volume: {area: [south, centre, north, all]}

  forcing:
    years:
      waves:
        - file: $FOREDUNE_DATA/data/netherlands/holland_2000_2022/wave_climate_015.wvc
          columns: *columns
          drop_impossible: true # two periods are not above zero
      count: 8
      height_factor: 1.05 # the ratio of the two records' RMS heights, where they overlap

runs:
  max_failed_share: 0.02
