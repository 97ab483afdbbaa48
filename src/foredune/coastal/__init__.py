"""Profile geometry, the case builder, impact measures, skill scores and storm climates."""
