"""Built-in solvers: arrays in, arrays out. They read no files and no config.

In the kernels, `s` is the state record, `p` the physics and `g` the mesh. The prefix `per_` marks a
reciprocal: `per_depth` is 1 / depth.
"""


class UnstableError(ArithmeticError):
    """The solution is not finite, or does not conserve water or sediment."""
