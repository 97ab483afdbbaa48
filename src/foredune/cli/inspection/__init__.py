"""Inspection of each kind of file for `foredune inspect`, with the studies' own readers."""
