"""Workflow steps of the shoreline study."""
