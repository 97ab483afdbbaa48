# A twin experiment on a synthetic nourishment. To use your own coast, change `engines` and `areas`,
# and replace `twin` by `observations`. docs/settings.md lists every setting.
seed: 1

engines:
  area: # the built-in 2DH solver
    bathymetry: {file: example/nourishment.csv} # synthetic
    shore_normal_deg: 270
    waves: {file: example/waves.csv} # synthetic
    start: 2020-10-01
    end: 2021-02-01
    tide_amplitude_m: 0.7
    alongshore_cell_m: 50
    focus: [[680, 900], [680, 2300]]
    parameters: {gamma: 0.7, d50: 0.00025, f_sus_w: 0.5, f_bed_w: 0.5, theta_sd: 0.5}
  # delft3d:
  #   case: model # your model's directory; also for xbeach and surfbeat
  #   setup: [module load delft3d]

calibrate:
  engine: area
  parameters: # the paper's 16 have a range of their own; leave this out to take them all
    f_sus:
    gamma:
    alpha_rol:
    chezy:
    d50:
    fac_dss:
    theta_sd: [0.2, 1]
    diffusivity: {low: 0.1, high: 2, distribution: log-uniform}
  screening: {trajectories: 5, keep: 4}
  runs: 64
  areas: # a polygon in the model's coordinates, or a file
    south: {polygon: [[0, 300], [800, 300], [800, 1250], [0, 1250]]}
    centre: {polygon: [[0, 1250], [800, 1250], [800, 1950], [0, 1950]]}
    north: {polygon: [[0, 1950], [800, 1950], [800, 2900], [0, 2900]]}
    all: {parts: [south, centre, north]}

  twin: # a run with these values stands in for surveys
    values: {f_sus: 0.6, alpha_rol: 0.8}
    at: [2020-11-01, 2020-12-01, 2021-01-01, 2021-02-01]
  # observations:
  #   surveys:
  #     - {file: surveys/2020-11.xyz, at: 2020-11-01, units: m, positive: up}
  #   volumes:
  #     - {area: centre, at: 2021-02-01, change_m3: -60000, error_m3: 10000}
  until: 2021-01-01 # later observations check the calibration

  forcing: # other years' waves at the best parameters
    years: {waves: [{file: example/waves.csv}], count: 4}
  # emulator: {rounds: 2} # further runs where they tell most

# runs:
#   max_failed_share: 0.02

# cluster: # with this section, `foredune run` submits to SLURM
#   account: my-project
#   partition: compute
