"""The downstream lines that an upstream change breaks."""
