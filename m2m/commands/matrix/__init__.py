"""The main job in three parts, for a CI matrix: plan on one machine, run on many, collect on one."""
