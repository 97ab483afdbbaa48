# For a cluster without Python 3.11: conda env create -f envs/environment.yaml
# Then, in the clone: conda activate foredune && pip install --no-deps .
name: foredune
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.11
  - pip
  - pip:
      - -r requirements.txt
