# Real overhead photographs of five kinds of shore. They are neither time exposures nor beach states.
# Every setting of the method is at its default.
seed: 1

beach-state:
  images:
    folder: $FOREDUNE_DATA/data/observations/nwpu_shore_scenes
    table:
      file: $FOREDUNE_DATA/data/observations/nwpu_shore_scenes/labels.csv
      split: split
