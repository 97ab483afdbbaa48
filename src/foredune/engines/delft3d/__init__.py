"""The `delft3d` engine: edit a user's model directory, run it, and verify and read its output."""
