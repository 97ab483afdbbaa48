# The design of the Tairua Beach paper, on synthetic time exposures: four backbones, each fine-tuned
# on five folds. Its 21 jobs need GPUs. Paths are relative to the study directory.
seed: 1

beach-state:
  images:
    folder: example/beach-images # synthetic
    table: {file: example/beach-labels.csv}
  classes: [Ref, LTT, TBR, RBB, LBT] # the paper's are A, B, C, D, F, G and H
  tide: {file: example/beach-tide.csv, level: level_m}

  backbone: resnext50
  unlabelled: 100000
  training:
    mode: fine-tune
    size: 256
    fine_tune: {epochs: 40, batch_size: 20, learning_rate: 0.001} # the paper states no epochs
  validation:
    folds: 5
    group: week # the paper states no grouping
    compare: [resnet50, densenet121, vgg16]
  gpu: # needs tensorflow[and-cuda] in place of tensorflow-cpu
    gres: gpu:1
    # partition: gpu

  sequences:
    max_gap: 6 h # each night ends a sequence
    smooth: false
    period: day
    longest: 10

# cluster: # with this section, `foredune run` submits to SLURM
#   account: my-project
#   partition: compute
