"""Files, ports and buses. None knows a format."""
