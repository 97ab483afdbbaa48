"""The built-in 1D solver, run on XBeach case directories."""
