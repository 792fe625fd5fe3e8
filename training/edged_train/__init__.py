"""Simulates, trains, evaluates and exports the models that edged runs."""
