"""Beach states from camera images, and the patterns in their series."""
