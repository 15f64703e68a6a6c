"""The archive's formats: how an older one is upgraded, and how it is read as it is.

In format 1, each market was its kind's only one and had one watch, all three under one name.
"""

import logging
import sqlite3
from contextlib import closing
from importlib.resources import files

log = logging.getLogger(__name__)

FORMAT = 2
APPLICATION_ID = int.from_bytes(b"corw")

_NAMES_IN_1 = "SELECT market AS name FROM facts UNION SELECT market FROM horizons"

_BEFORE_SCHEMA = """
    ALTER TABLE memos RENAME market TO owner;
    UPDATE memos SET (owner, key) = ('service', 'demo') WHERE owner = 'demo';
    ALTER TABLE facts ADD change INTEGER NOT NULL DEFAULT 0;
    DROP INDEX facts_by_day;
    ALTER TABLE days RENAME market TO watch;
    ALTER TABLE records RENAME market TO watch;
    ALTER TABLE cache RENAME market TO watch;
    ALTER TABLE alerts RENAME market TO watch;
    ALTER TABLE alerts ADD market TEXT NOT NULL DEFAULT '';
    ALTER TABLE alerts ADD severity TEXT;
    ALTER TABLE alerts ADD episode INTEGER;
    ALTER TABLE alerts ADD final INTEGER NOT NULL DEFAULT 0;
    UPDATE alerts SET market = watch, final = raised_at IS NOT NULL;
"""
_AFTER_SCHEMA = f"""
    INSERT INTO markets SELECT name, name FROM ({_NAMES_IN_1});
    INSERT INTO watches SELECT name, name, '{{}}' FROM markets;
"""
# A temporary view hides the table of its name, for one connection and without touching the file.
_VIEWS_OF_1 = f"""
    CREATE TEMP VIEW memos AS SELECT market AS owner, key, value FROM main.memos
        UNION ALL SELECT 'service', 'demo', value FROM main.memos WHERE market = 'demo';
    CREATE TEMP VIEW facts AS SELECT *, 0 AS change FROM main.facts;
    CREATE TEMP VIEW days AS SELECT market AS watch, * FROM main.days;
    CREATE TEMP VIEW records AS SELECT market AS watch, * FROM main.records;
    CREATE TEMP VIEW cache AS SELECT market AS watch, * FROM main.cache;
    CREATE TEMP VIEW alerts AS
        SELECT market AS watch, *, NULL AS severity, NULL AS episode, 1 AS final FROM main.alerts;
    CREATE TEMP VIEW markets AS SELECT name, name AS kind FROM ({_NAMES_IN_1});
    CREATE TEMP VIEW watches AS SELECT name, name AS market, '{{}}' AS settings FROM markets;
"""


def upgrade(writer: sqlite3.Connection, found: int) -> None:
    """Bring a file of the format `found`, or a blank one, to the present format.

    It is one transaction, so a kill leaves the file as it was. It copies no facts or records.
    """
    schema = files(__package__).joinpath("schema.sql").read_text()
    if found:
        log.info("The archive is upgraded from format %d to %d", found, FORMAT)
        schema = _BEFORE_SCHEMA + schema + _AFTER_SCHEMA
    header = f"PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {FORMAT};"
    writer.executescript(f"BEGIN IMMEDIATE; {schema} {header} COMMIT")


def read_as_current(reader: sqlite3.Connection, found: int) -> None:
    """Let a read-only connection to a file of an older format answer the present format's queries."""
    if found == FORMAT:
        return
    reader.executescript(_VIEWS_OF_1)
    with closing(sqlite3.connect(":memory:")) as blank:
        upgrade(blank, 0)
        tables = blank.execute("SELECT name, sql FROM sqlite_schema WHERE type = 'table'").fetchall()
    for name, definition in tables:
        if not reader.execute("SELECT * FROM pragma_table_list(?)", [name]).fetchall():
            reader.execute(definition.replace("CREATE TABLE", "CREATE TEMP TABLE", 1))
