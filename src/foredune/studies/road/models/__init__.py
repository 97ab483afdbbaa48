"""Models and algorithms of the road study."""
