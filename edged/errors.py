"""Errors that a command shows as one plain line. Each names its cause and what to do."""


class EdgedError(Exception):
    """The work failed."""

    exit_status = 1


class ConfigError(EdgedError):
    """The call or the configuration is wrong, so trying again will not help."""

    exit_status = 2
