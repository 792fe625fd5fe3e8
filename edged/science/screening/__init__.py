"""Each instrument's samples to steps. Every test looks within one step only."""
