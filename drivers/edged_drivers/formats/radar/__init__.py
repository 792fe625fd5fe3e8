"""Cloud radars."""
