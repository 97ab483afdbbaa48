"""Workflow steps of the beach-state study."""
