"""Real ascents, variations of them, and the clouds in them."""
