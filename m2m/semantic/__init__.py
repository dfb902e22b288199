"""Reading Python source without importing it: summaries of modules, and what their names mean."""
