"""A subscriber to many stations: their stores and archives, one page for all, and the metrics."""
