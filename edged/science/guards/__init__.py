"""Guards: which steps and inputs a retrieval may trust, judged by the steps so far.

A step's inputs are its channels, then surface pressure, temperature and humidity. Whatever a guard
remembers is a column of its result, and it resumes from the last row alone. So the findings do not
depend on how steps are split into calls, and they survive a restart.
"""

from edged.science.guards.checked import MEMORY_S, SPOILING, CheckedSteps, check, exclusion_flags

__all__ = ["MEMORY_S", "SPOILING", "CheckedSteps", "check", "exclusion_flags"]
