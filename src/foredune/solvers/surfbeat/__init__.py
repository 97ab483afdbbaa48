"""A 1D surfbeat model: wave groups, long waves, sediment transport and avalanching."""

# Part of every run ID. Increment it with any change that alters a result.
NUMERICAL_VERSION = 2
