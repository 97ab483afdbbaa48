"""A depth-averaged morphodynamic area model with stationary waves and currents."""

# Part of every run ID. Increment it with any change that alters a result.
NUMERICAL_VERSION = 3
MAX_CELLS = 120_000
MAX_CELLS_ALONGSHORE = 2_000
