"""How a model is scored on simulated measurements."""
