"""The station daemon and its command line."""
