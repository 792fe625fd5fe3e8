"""A whole simulated station in one process, as its subscriber sees it."""
