"""A model's manifest and card."""
