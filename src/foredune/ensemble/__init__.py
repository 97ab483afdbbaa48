"""Run IDs, scheduling, execution, status and result loading, independent of any engine."""
