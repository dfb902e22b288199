"""`m2m deps`: what the upgrades of a project's locked dependencies break."""
