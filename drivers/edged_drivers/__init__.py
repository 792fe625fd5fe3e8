"""Instrument bytes to typed samples, in fixed units and UTC."""
