"""Listing version gates, moving them to a new release, and removing them."""
