"""Models and algorithms of the shoreline study."""
