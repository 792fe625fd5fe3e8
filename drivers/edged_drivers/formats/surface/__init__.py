"""Weather sensors and their loggers."""
