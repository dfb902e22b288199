"""`m2m fix --port`: carrying upstream code into the downstream, by a three-way merge or as a copy."""
