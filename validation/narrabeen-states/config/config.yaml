# The sequence analysis on the beach states that Ellenson et al. (2020) labelled at Narrabeen.
seed: 1

beach-state:
  states: {file: $FOREDUNE_DATA/data/observations/beach_state_labels/narrabeen_labels.csv}
  classes: [Ref, LTT, TBR, RBB, LBT]
  sequences:
    max_gap: 10 days
    period: month
