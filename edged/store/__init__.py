"""The SQLite store: products, the outbox, input steps, and the state to resume from."""
