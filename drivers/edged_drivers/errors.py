"""What a driver can raise. Each message says what was found and, where it can, what to do."""


class DriverError(Exception):
    """The input cannot be used."""


class Incomplete(DriverError):
    """The file stops short. It may still be being written, so it is tried again when it changes."""


class MissingZone(DriverError):
    """The stamps are in local time, and no zone is configured."""


class OtherFormat(DriverError):
    """The container is right, but it holds another format's contents."""


class PassedOver(DriverError):
    """A known file with nothing to retrieve from, such as a scan or a vendor's product."""
