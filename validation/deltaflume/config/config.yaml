# surfbeat calibrated on Deltaflume test T01, and checked on T03. See README.md.
seed: 1

engines:
  surfbeat:
    case: $FOREDUNE_DATA/xbeach/cases/fT01

calibrate:
  engine: surfbeat
  # The keywords to which dune erosion is most sensitive, in ranges around their defaults.
  parameters:
    facAs: [0.05, 0.4]
    wetslp: [0.1, 0.4]
    beta: [0.04, 0.2]
    gamma: [0.4, 0.6]
    alpha: [0.8, 2]
  fixed: {tintg: 360} # output at the times of the early surveys
  runs: 1024
  areas:
    dune: {above_m: 0}
    surf zone: {cross_shore_m: [170, 205]}
  observations:
    profiles:
      - {file: $FOREDUNE_DATA/data/profiles/deltaflume_2006/profiles.csv, units: m, where: {test: T01}}
  scores:
    bed:
    volume: {area: dune}
  emulator:
    compare_first: [64, 128]
  check:
    runs: 200
    engine: {case: $FOREDUNE_DATA/xbeach/cases/fT03}
    observations:
      profiles:
        - {file: $FOREDUNE_DATA/data/profiles/deltaflume_2006/profiles.csv, units: m, where: {test: T03}}
