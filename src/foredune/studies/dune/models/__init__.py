"""Models and algorithms of the dune study."""
