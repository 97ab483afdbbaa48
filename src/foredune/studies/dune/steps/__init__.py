"""Workflow steps of the dune study."""
