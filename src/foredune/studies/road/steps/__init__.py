"""Workflow steps of the road study."""
