# A twin experiment on 256 Delft3D runs of a synthetic hump that exist already. See README.md.
seed: 1

calibrate:
  existing:
    design: $FOREDUNE_DATA/delft3d/ensemble/design.csv
    output: $FOREDUNE_DATA/delft3d/ensemble/runs/{run}/trim-hump.nc
  parameters:
    Sus: [0.1, 1]
    Alfaro: [0.1, 2]
    Gamdis: [0.55, 0.8]
    ThetSD: [0, 1]
    SedDia: [0.0002, 0.00035]
  areas:
    south: {alongshore_m: [0, 2000]}
    centre: {alongshore_m: [2000, 3400]}
    north: {alongshore_m: [3400, 5400]}
  twin:
    output: $FOREDUNE_DATA/delft3d/ensemble/truth/trim-hump.nc
    values: {Sus: 0.8, Alfaro: 0.9, Gamdis: 0.73, ThetSD: 0.7, SedDia: 0.000245}
  scores:
    bed: {keep: 0.5}
  emulator:
    compare_first: [64]
