"""Archives of each released format, which every later version must open. They are never made again.

`format-1` holds six simulated weeks of XRP, and three and five of FX and equities, under `SETTINGS`.
"""

import lzma
from pathlib import Path

import pytest

from corrwatch.adoption import METHOD_REVISION
from corrwatch.archive import Archive
from corrwatch.archive.database import FILE_NAME, FORMAT
from corrwatch.archive.upkeep import verify
from tests.support.simulated import days_of, load, results, settings_for

SETTINGS = {
    "fx": {"min_baseline_days": 5, "observable_count": 2, "min_threshold_days": 2},
    "xrp": {"dimensions": 4},
}
EXPECTED = {"xrp": (5040, 2), "fx": (21600, 14), "equity": (6000, 6)}
"""Each market's rows and readings."""


def numbers(rows):
    return [cell for row in rows for cell in row if isinstance(cell, int | float)]


@pytest.mark.parametrize("market", EXPECTED)
@pytest.mark.parametrize("version", range(1, FORMAT + 1))
def test_it_opens_and_its_facts_still_give_its_readings(version, market, tmp_path):
    packed = Path(__file__).with_name(f"format-{version}.sqlite3.xz")
    (tmp_path / FILE_NAME).write_bytes(lzma.decompress(packed.read_bytes()))
    (_, *stored), _ = results(tmp_path, market)
    with Archive(tmp_path, writable=True) as archive:
        verify(archive.database)
        assert (archive.market(market).intake.tally().total(), len(stored)) == EXPECTED[market]
        assert archive.market(market).intake.positions()
        same_method = archive.memos(market).get("method").startswith(f"{METHOD_REVISION}:")
        # The last days are measured again, from their facts and the stored records before them.
        archive.watch(market).worklist.reopen_after(archive.market(market).facts.newest_day() - 3)

    _, measured = load(market, days_of(market)[0][:0], settings_for(tmp_path, **SETTINGS))
    (_, *again), _ = results(tmp_path, market)
    assert measured
    assert [row[0] for row in again] == [row[0] for row in stored]
    if same_method:
        assert numbers(again) == pytest.approx(numbers(stored), rel=1e-5)
