"""The XBeach engine, and the XBeach file formats that `surfbeat` shares."""
