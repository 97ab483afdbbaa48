"""A surrogate for dune erosion, after Athanasiou et al. (2022), doi:10.5194/nhess-22-3897-2022."""
