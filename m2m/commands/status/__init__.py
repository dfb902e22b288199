"""`m2m status`: where the anchors stand, how far they lag, and what the last run said."""
