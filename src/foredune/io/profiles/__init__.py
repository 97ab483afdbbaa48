"""Cross-shore profile surveys."""
