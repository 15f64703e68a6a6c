"""Which days a watch has yet to measure.

Each day has one mark: its record is right for the facts before that time. A new fact pulls the mark back
to its own time. A day is claimed before its facts are read, so a fact that arrives while it is being
measured is not missed, and a claim that a crash leaves behind keeps the day on the list.
"""

from corrwatch.archive.database import Database
from corrwatch.archive.facts import FIRST_DAY, LAST_DAY, FactStore

CLOSED = 2**63 - 1
"""The mark of a day that is measured to its end."""

WAITING = f"(claimed OR measured_to < {CLOSED})"
"""The condition of the index `days_waiting`, which SQLite uses only for these very words."""


class Worklist:
    def __init__(self, database: Database, watch: str, facts: FactStore) -> None:
        self._database, self._watch, self._facts = database, watch, facts

    def waiting(
        self, first: int = FIRST_DAY, last: int = LAST_DAY, *, limit: int = -1, newest_first: bool = False
    ) -> list[tuple[int, int]]:
        """The days from `first` to `last` that are not measured to their end, each with its mark."""
        return self._database.query(
            f"""SELECT day, iif(claimed, 0, measured_to) FROM days WHERE watch = ? AND {WAITING}
            AND day BETWEEN ? AND ? ORDER BY day {"DESC" if newest_first else ""} LIMIT ?""",
            *(self._watch, first, last, limit),
        )

    def day_before(self, day: int) -> int | None:
        sql = "SELECT max(day) FROM days WHERE watch = ? AND day < ?"
        before: int | None = self._database.value(sql, self._watch, day)
        return before

    def reopen_after(self, day: int, days: int = -1) -> None:
        """Put the next so many days back on the list, or all of them. Frozen days stay as they are."""
        first = max(day + 1, self._facts.frozen_before())
        # In a backfill every later day is waiting already, and this finds that out at once.
        sql = "SELECT 1 FROM days INDEXED BY days_begun WHERE watch = ? AND day >= ? AND measured_to > 0"
        if self._database.value(f"{sql} LIMIT 1", self._watch, first):
            self._database.change(
                """UPDATE days SET measured_to = 0 WHERE watch = ?1 AND measured_to > 0 AND day >= ?2
                AND day <= (SELECT max(day) FROM
                    (SELECT day FROM days WHERE watch = ?1 AND day >= ?2 ORDER BY day LIMIT ?3))""",
                *(self._watch, first, days),
            )

    def claim(self, day: int, mark: int) -> None:
        sql = "UPDATE days SET measured_to = ?, claimed = 1 WHERE watch = ? AND day = ?"
        self._database.change(sql, mark, self._watch, day)

    def delete(self, day: int) -> None:
        self._database.change("DELETE FROM days WHERE watch = ? AND day = ?", self._watch, day)

    def release(self, day: int) -> None:
        self._database.change("UPDATE days SET claimed = 0 WHERE watch = ? AND day = ?", self._watch, day)
