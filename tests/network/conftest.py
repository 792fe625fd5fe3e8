from tests.hil.conftest import broker, make_broker  # noqa: F401
