# The Sand Engine design of Kroon et al. (2025): about 1,500 runs of your own Delft3D model.
# Put the model in model/, and name your surveys, polygons and wave record below.
# `foredune check` tries them all, and says what the study will cost.
seed: 1

engines:
  delft3d:
    case: model # with its config_d_hydro.xml, and FlNcdf = #map# in the mdf
    binary: d_hydro
    setup: [module load delft3d]
    expected_run_s: 432000 # the paper's five days; set your own
    memory_mb: 8000

calibrate:
  engine: delft3d
  # Without `parameters`, these are the paper's 16 in its ranges.
  screening:
    trajectories: 29 # 493 runs
    keep: 5
    # choose: [f_sus, alpha_rol, gamma, theta_sd, d50] # the paper's five
  runs: 1024

  calendar: data/calendar.csv # date,days: where each date falls in a model that skips calm periods
  areas:
    south: {file: data/areas.pol, feature: south}
    centre: {file: data/areas.pol, feature: centre}
    north: {file: data/areas.pol, feature: north}
    all: {parts: [south, centre, north]}
    head: {file: data/areas.pol, feature: head}
    spit: {file: data/areas.pol, feature: spit}
  observations:
    surveys:
      - {file: data/surveys.nc} # monthly, with a time axis
  scores: # each accepts the better half of the runs
    bed: {last_only: true}
    bed at the head: {kind: bed, area: head, last_only: true}
    shoreline:
    shoreline at the spit: {kind: shoreline, area: spit}
    volume: {area: [south, centre, north, all]}

  forcing:
    # A model that skips calm periods needs each year's files filtered in the same way. The paper
    # has eight years. Without a calendar, `years` chooses them and writes the wavecon files.
    variants:
      calm west: {replace: {wavecon.model: data/calm-west/wavecon.model}}
      rough north: {replace: {wavecon.model: data/rough-north/wavecon.model}}
    # years: {waves: [{file: data/waves.csv}], count: 8}

runs:
  max_failed_share: 0.05

cluster:
  # account: my-project
  # partition: compute
  cores_per_job: 1
