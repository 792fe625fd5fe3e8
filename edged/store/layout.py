"""The store's tables. A change here needs a new FORMAT and a migration from the last."""

FILE_NAME = "edged.sqlite"
FORMAT = 1
MESSAGE_COLUMNS = "product, time_s, payload, usable, flags, inputs, model_sha256"

TABLES = """
CREATE TABLE products (
    id INTEGER PRIMARY KEY AUTOINCREMENT,  -- the order of sending
    product TEXT NOT NULL,
    time_s REAL NOT NULL,
    usable INTEGER NOT NULL,
    flags INTEGER NOT NULL,
    inputs INTEGER NOT NULL,
    model_sha256 TEXT,
    payload BLOB NOT NULL,
    UNIQUE (product, time_s)
);
CREATE TABLE outbox (id INTEGER PRIMARY KEY, product TEXT NOT NULL);
CREATE INDEX outbox_by_product ON outbox (product, id);
CREATE TABLE steps (day_s REAL NOT NULL, block BLOB NOT NULL);
CREATE INDEX steps_by_day ON steps (day_s);
-- A day is archived when the archive was written from its latest revision.
CREATE TABLE days (
    day_s REAL PRIMARY KEY,
    revision INTEGER NOT NULL DEFAULT 1,
    archived_revision INTEGER NOT NULL DEFAULT 0
);
-- The pipeline's memory.
CREATE TABLE blocks (key TEXT NOT NULL, kind TEXT NOT NULL, block BLOB NOT NULL);
CREATE TABLE times (key TEXT PRIMARY KEY, time_s REAL NOT NULL) WITHOUT ROWID;
CREATE TABLE positions (
    instrument TEXT NOT NULL,
    key TEXT NOT NULL,
    value TEXT NOT NULL,
    PRIMARY KEY (instrument, key)
) WITHOUT ROWID;
"""
