# The design of Athanasiou et al. (2022) on a synthetic coast with four stations: 14,540 distinct runs.
# Paths are relative to the study directory. docs/settings.md lists every setting.
seed: 1

stations:
  south: &station
    waves: # a later record fills the gaps of an earlier one
      - {file: example/records-30.csv, hs: hs_m, tp: tp_s, direction: direction_deg} # synthetic
    gauge: {file: example/records-30.csv, level: level_m}
    datum_offset_m: 0 # added to the gauge's levels to reach the datum of the profiles
    latitude_deg: 51.7
    longitude_deg: -30.2
    shore_normal_deg: 290 # where waves come from when they head straight for the shore
    # thresholds: {hs_m: 3.5, surge_m: 0.7} # by default, hs_m is derived from run-up and any surge counts
    # caps: {hs_m: 12, surge_m: 5} # 1.5 times the record's highest unless given
  south-central:
    <<: *station
    waves: [{file: example/records-30-1.csv}]
    gauge: {file: example/records-30-1.csv}
    latitude_deg: 51.95
    longitude_deg: -30.05
  north-central:
    <<: *station
    waves: [{file: example/records-30-2.csv}]
    gauge: {file: example/records-30-2.csv}
    latitude_deg: 52.20
    longitude_deg: -29.90
  north:
    <<: *station
    waves: [{file: example/records-30-3.csv}]
    gauge: {file: example/records-30-3.csv}
    latitude_deg: 52.45
    longitude_deg: -29.75

profiles: # each station serves the lines of its own stretch
  south: &profiles
    file: example/profiles-1368.csv # synthetic; profile_id,x,z, BMAP or JARKUS
    units: m
    datum_offset_m: 0
    d50_mm: 0.25
    station: south
    lines: 'L0[01]\d\d'
  south-central: {<<: *profiles, station: south-central, lines: 'L0[23]\d\d'}
  north-central: {<<: *profiles, station: north-central, lines: 'L0[45]\d\d'}
  north: {<<: *profiles, station: north, lines: 'L06\d\d'}

dune:
  engine: surfbeat # or xbeach
  profiles: {candidates: 300, typical: 100, benchmark: 127}
  storms: {response: 10, train: 100, benchmark: 20}
  sea_level_rise_m: [0] # as in the paper
  replicate: false
  searches:
    depths: [1, 2, 3]
    widths: [2, 4, 8, 16, 32, 64, 128]
    activations: [relu, tanh]
    storm_counts: [5, 10, 20, 50, 100]
  # hindcasts: {big-one: 2007-11-09} # observed storms to run on every profile
  # case:
  #   keywords: {facAs: 0.25, wetslp: 0.2} # your calibrated XBeach settings

# engines:
#   xbeach:
#     binary: xbeach
#     setup: [module load xbeach]

# runs:
#   max_failed_share: 0.01
#   scratch: $TMPDIR

# cluster: # with this section, `foredune run` submits to SLURM
#   account: my-project
#   partition: compute
