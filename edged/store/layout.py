"""The store's tables. A change here needs a new FORMAT, and a step in `migrations`."""

FILE_NAME = "edged.sqlite"
FORMAT = 2
MESSAGE_COLUMNS = "product, time_s, payload, usable, flags, inputs, model_sha256, revision"

LASTING_TABLES = (  # format 1 has these too, without `revision` in products
    """CREATE TABLE products (
        id INTEGER PRIMARY KEY AUTOINCREMENT,  -- rises with each new or revised message
        product TEXT NOT NULL,
        time_s REAL NOT NULL,
        usable INTEGER NOT NULL,
        flags INTEGER NOT NULL,
        inputs INTEGER NOT NULL,
        model_sha256 TEXT,
        payload BLOB NOT NULL,
        revision INTEGER NOT NULL DEFAULT 0,
        UNIQUE (product, time_s)
    )""",
    # A day is archived when the archive was written from its latest revision.
    """CREATE TABLE days (
        day_s REAL PRIMARY KEY,
        revision INTEGER NOT NULL DEFAULT 1,
        archived_revision INTEGER NOT NULL DEFAULT 0
    )""",
    """CREATE TABLE positions (
        instrument TEXT NOT NULL,
        key TEXT NOT NULL,
        value TEXT NOT NULL,
        PRIMARY KEY (instrument, key)
    ) WITHOUT ROWID""",
)
NEWER_TABLES = (
    # What is sent is the product's newest revision at the time of sending.
    """CREATE TABLE unsent (
        id INTEGER PRIMARY KEY AUTOINCREMENT,  -- the order of sending
        topic TEXT NOT NULL,
        product TEXT NOT NULL,
        time_s REAL NOT NULL,
        UNIQUE (topic, time_s)
    )""",
    "CREATE INDEX unsent_by_topic ON unsent (topic, id)",
    # The instruments' samples and the products' inputs: see `records`.
    """CREATE TABLE records (
        start_s REAL NOT NULL,
        source TEXT NOT NULL,
        kind TEXT NOT NULL,
        axes INTEGER NOT NULL,  -- a checksum: blocks with other channels or gates cannot be joined
        block BLOB NOT NULL,
        UNIQUE (start_s, source, kind, axes)
    )""",
    # The pipeline's state after all samples before that time. NULL: start afresh, with a lead-in.
    "CREATE TABLE checkpoints (time_s REAL NOT NULL UNIQUE, state BLOB)",
    "CREATE TABLE notes (key TEXT PRIMARY KEY, value)",
)
