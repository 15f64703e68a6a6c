-- Format 2. Times are ns since 1970 in UTC, and days count from the same moment.
-- A sealed blob ends in its CRC-32. The migration from format 1 runs this too, for what that format lacks.

-- The file's random number, which tells it from a copy.
CREATE TABLE IF NOT EXISTS identity (number INTEGER NOT NULL) STRICT;

-- Small named values of a market, a watch or the service, as JSON.
CREATE TABLE IF NOT EXISTS memos (
    owner TEXT NOT NULL,
    key TEXT NOT NULL,
    value TEXT NOT NULL,
    PRIMARY KEY (owner, key)
) STRICT, WITHOUT ROWID;

-- What belongs to a market

CREATE TABLE IF NOT EXISTS markets (
    name TEXT PRIMARY KEY,
    kind TEXT NOT NULL
) STRICT, WITHOUT ROWID;

-- A day's facts are the reduction of its chunks, each a sealed Arrow IPC stream, under the edits in force.
CREATE TABLE IF NOT EXISTS facts (
    id INTEGER PRIMARY KEY,
    market TEXT NOT NULL,
    day INTEGER NOT NULL,
    rows INTEGER NOT NULL,
    chunk BLOB NOT NULL,
    change INTEGER NOT NULL DEFAULT 0 -- the load that brought it, and without which it does not count
) STRICT;
CREATE INDEX IF NOT EXISTS facts_by_day ON facts (market, day, id, rows, change);

-- The days of which removals leave nothing, although they have chunks.
CREATE TABLE IF NOT EXISTS emptied (
    market TEXT NOT NULL,
    day INTEGER NOT NULL,
    PRIMARY KEY (market, day)
) STRICT, WITHOUT ROWID;

-- The facts of the days before this are pruned or soon will be, and their records are final.
CREATE TABLE IF NOT EXISTS horizons (
    market TEXT PRIMARY KEY,
    day INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

CREATE TABLE IF NOT EXISTS offsets (
    market TEXT NOT NULL,
    topic TEXT NOT NULL,
    partition INTEGER NOT NULL,
    topic_id TEXT NOT NULL,
    next INTEGER NOT NULL,
    PRIMARY KEY (market, topic, partition)
) STRICT, WITHOUT ROWID;

CREATE TABLE IF NOT EXISTS row_counts (
    market TEXT NOT NULL,
    outcome TEXT NOT NULL,
    reason TEXT NOT NULL,
    rows INTEGER NOT NULL,
    PRIMARY KEY (market, outcome, reason)
) STRICT, WITHOUT ROWID;

CREATE TABLE IF NOT EXISTS rejects (
    id INTEGER PRIMARY KEY,
    market TEXT NOT NULL,
    seen_at INTEGER NOT NULL,
    reason TEXT NOT NULL,
    place TEXT NOT NULL,
    text TEXT NOT NULL
) STRICT;

-- The log of loads and edits.
CREATE TABLE IF NOT EXISTS changes (
    id INTEGER PRIMARY KEY,
    market TEXT NOT NULL,
    request TEXT NOT NULL UNIQUE,
    revision INTEGER NOT NULL,
    first INTEGER NOT NULL,
    last INTEGER NOT NULL,
    is_edit INTEGER NOT NULL, -- it applies when its days are read, or would if it were not undone
    made_at INTEGER, -- NULL while its chunks are being stored
    undone_at INTEGER,
    kept_until INTEGER, -- it can be undone until then
    settled INTEGER NOT NULL DEFAULT 0, -- what it took away is deleted
    details TEXT -- JSON
) STRICT;
CREATE INDEX IF NOT EXISTS changes_that_edit ON changes (market, revision) WHERE is_edit;
CREATE INDEX IF NOT EXISTS changes_not_in_force ON changes (id) WHERE made_at IS NULL OR undone_at;

-- What belongs to a watch

CREATE TABLE IF NOT EXISTS watches (
    name TEXT PRIMARY KEY,
    market TEXT NOT NULL,
    settings TEXT NOT NULL -- JSON: those under which it was last measured
) STRICT, WITHOUT ROWID;

-- Every day on which the watch's market has had facts, and how far the watch has measured it.
CREATE TABLE IF NOT EXISTS days (
    watch TEXT NOT NULL,
    day INTEGER NOT NULL,
    measured_to INTEGER NOT NULL,
    claimed INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (watch, day)
) STRICT, WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS days_waiting ON days (watch, day, measured_to, claimed)
    WHERE claimed OR measured_to < 9223372036854775807;
CREATE INDEX IF NOT EXISTS days_begun ON days (watch, day) WHERE measured_to > 0;

CREATE TABLE IF NOT EXISTS records (
    watch TEXT NOT NULL,
    day INTEGER NOT NULL,
    until INTEGER NOT NULL,
    closed INTEGER NOT NULL,
    counted INTEGER NOT NULL, -- it has a daily reading
    reading BLOB NOT NULL, -- sealed JSON
    state BLOB NOT NULL, -- sealed MessagePack
    PRIMARY KEY (watch, day)
) STRICT;

-- A row for each notice: the opening of an episode, an escalation, or an operational alert.
CREATE TABLE IF NOT EXISTS alerts (
    watch TEXT NOT NULL,
    name TEXT NOT NULL,
    time INTEGER NOT NULL,
    day INTEGER, -- NULL unless a measured day gave it
    status TEXT NOT NULL,
    raised_at INTEGER,
    cleared_at INTEGER,
    alert BLOB NOT NULL, -- sealed JSON
    market TEXT NOT NULL DEFAULT '',
    severity TEXT, -- that with which it was raised
    episode INTEGER, -- the time of the row that opened it
    final INTEGER NOT NULL DEFAULT 0, -- measuring again could not give it back, and so does not retract it
    PRIMARY KEY (watch, name, time)
) STRICT;
CREATE INDEX IF NOT EXISTS alerts_by_day ON alerts (watch, day);
CREATE INDEX IF NOT EXISTS alerts_up ON alerts (raised_at) WHERE raised_at IS NOT NULL AND cleared_at IS NULL;

-- When each episode ended, and the measured day that says so.
CREATE TABLE IF NOT EXISTS endings (
    watch TEXT NOT NULL,
    name TEXT NOT NULL,
    episode INTEGER NOT NULL,
    day INTEGER NOT NULL,
    ended INTEGER NOT NULL,
    PRIMARY KEY (watch, name, episode, day)
) STRICT, WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS endings_by_day ON endings (watch, day);

CREATE TABLE IF NOT EXISTS cache (
    watch TEXT NOT NULL,
    slot TEXT NOT NULL,
    day INTEGER, -- it is deleted with this day's facts
    digest TEXT NOT NULL,
    value BLOB NOT NULL, -- sealed MessagePack
    PRIMARY KEY (watch, slot)
) STRICT;
CREATE INDEX IF NOT EXISTS cache_by_digest ON cache (slot, digest);

-- What waits to be sent

-- The receivers of the last `run`, by their place in the settings. Their addresses are never stored.
CREATE TABLE IF NOT EXISTS receivers (
    name TEXT PRIMARY KEY,
    service TEXT NOT NULL, -- such as Slack
    topic TEXT, -- NULL but for the output topic
    failing_since INTEGER, -- this and the next two are NULL unless the last try failed
    failed_at INTEGER,
    cause TEXT
) STRICT, WITHOUT ROWID;

-- A row for each receiver and notification, until that receiver has taken it.
CREATE TABLE IF NOT EXISTS outbox (
    id INTEGER PRIMARY KEY,
    receiver TEXT NOT NULL,
    queued_at INTEGER NOT NULL,
    content TEXT NOT NULL -- JSON
) STRICT;

-- The readings and alerts of the output topic. It is empty while there is no such topic.
CREATE TABLE IF NOT EXISTS output (
    watch TEXT NOT NULL,
    alert TEXT NOT NULL, -- '' for a reading
    time INTEGER NOT NULL, -- a reading's day
    change TEXT, -- the random id of its last change, until that is sent
    changed_at TEXT NOT NULL,
    sent TEXT, -- a digest of what the topic has; NULL if it has nothing, and '' if that is unknown
    PRIMARY KEY (watch, alert, time)
) STRICT;
CREATE INDEX IF NOT EXISTS output_waiting ON output (changed_at) WHERE change IS NOT NULL;

-- Inserting into this view notes a change. Triggers do so, and thus no writer can forget it.
CREATE VIEW IF NOT EXISTS output_changes AS SELECT watch, alert, time FROM output WHERE change IS NOT NULL;
CREATE TRIGGER IF NOT EXISTS output_changed INSTEAD OF INSERT ON output_changes
WHEN EXISTS (SELECT * FROM receivers WHERE topic IS NOT NULL) BEGIN
    INSERT INTO output
    VALUES (new.watch, new.alert, new.time, lower(hex(randomblob(16))), strftime('%Y-%m-%dT%H:%M:%fZ'), NULL)
    ON CONFLICT DO UPDATE SET change = excluded.change, changed_at = excluded.changed_at;
END;
CREATE TRIGGER IF NOT EXISTS reading_added AFTER INSERT ON records WHEN new.counted
    BEGIN INSERT INTO output_changes VALUES (new.watch, '', new.day); END;
CREATE TRIGGER IF NOT EXISTS reading_changed AFTER UPDATE ON records WHEN old.counted OR new.counted
    BEGIN INSERT INTO output_changes VALUES (new.watch, '', new.day); END;
CREATE TRIGGER IF NOT EXISTS reading_deleted AFTER DELETE ON records WHEN old.counted
    BEGIN INSERT INTO output_changes VALUES (old.watch, '', old.day); END;
CREATE TRIGGER IF NOT EXISTS alert_added AFTER INSERT ON alerts
    BEGIN INSERT INTO output_changes VALUES (new.watch, new.name, new.time); END;
CREATE TRIGGER IF NOT EXISTS alert_changed AFTER UPDATE ON alerts
    BEGIN INSERT INTO output_changes VALUES (new.watch, new.name, new.time); END;
CREATE TRIGGER IF NOT EXISTS alert_deleted AFTER DELETE ON alerts
    BEGIN INSERT INTO output_changes VALUES (old.watch, old.name, old.time); END;
CREATE TRIGGER IF NOT EXISTS ending_added AFTER INSERT ON endings BEGIN
    INSERT INTO output_changes SELECT watch, name, time FROM alerts
    WHERE (watch, name, episode) = (new.watch, new.name, new.episode) AND time >= new.episode;
END;
