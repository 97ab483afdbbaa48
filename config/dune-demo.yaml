# A dune-erosion study on a synthetic coast. To use your own, change `stations` and `profiles`.
# Paths are relative to the study directory. docs/settings.md lists every setting.
seed: 1

stations:
  offshore:
    waves: # a later record fills the gaps of an earlier one
      - file: example/records-12.csv # synthetic
        hs: hs_m
        tp: tp_s
        direction: direction_deg
        # utc_offset_h: 1 # for times that name no zone
    gauge:
      file: example/records-12.csv
      level: level_m
    datum_offset_m: 0 # added to the gauge's levels to reach the datum of the profiles
    latitude_deg: 52
    shore_normal_deg: 290 # where waves come from when they head straight for the shore
    # thresholds: {hs_m: 3.5, surge_m: 0.7} # by default, hs_m is derived from run-up and any surge counts
    # caps: {hs_m: 10, surge_m: 4} # on the synthetic storms; 1.5 times the record's highest unless given

profiles:
  coast:
    file: example/profiles-120.csv # synthetic; profile_id,x,z, BMAP or JARKUS
    units: m
    datum_offset_m: 0
    station: offshore
    d50_mm: 0.25

dune:
  engine: surfbeat # or xbeach
  profiles: {candidates: 40, typical: 24, benchmark: 20}
  storms: {response: 3, train: 88, stride: 5, benchmark: 10} # 20 storms for each profile
  sea_level_rise_m: [0, 0.5, 1] # scenarios for the risk
  # active: {share: 0.25} # run only this share, chosen where the surrogate is least sure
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
