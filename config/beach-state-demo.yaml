# Beach states from synthetic time exposures. To use your own, change `images`, `classes` and
# `tide`. Paths are relative to the study directory. docs/beach-state.md has the other forms of input.
seed: 1

beach-state:
  images:
    folder: example/beach-images # synthetic; the Argus-style names give the times
    table: {file: example/beach-labels.csv} # image,state; without it, subdirectories are the classes
    # pattern: "*.c1.timex.jpg"
    # crop: [0, 0.2, 1, 1] # left, top, right, bottom
  # states: {file: states.csv} # time_utc,state; in place of `images`, for the patterns alone
  # model: ../earlier/results/beach-state/model # to classify without training
  classes: [Ref, LTT, TBR, RBB, LBT]
  tide: {file: example/beach-tide.csv, level: level_m}

  backbone: resnext50 # its weights (100 MB) come from Hugging Face
  # weights: {resnext50: my-weights} # or from a directory with model.safetensors
  unlabelled: 150 # for self-training; few, to keep the example quick. The default is 5000
  training:
    mode: frozen # or fine-tune, which needs a GPU
    size: 128 # pixels; small, to keep the example quick. The default is 224
  validation:
    group: week
    compare: [resnet18]

  sequences:
    max_gap: 36 h # a longer gap is never a transition
