"""Foredune: ensembles of coastal models, turned into answers."""
