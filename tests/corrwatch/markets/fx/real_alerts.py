"""The records, notices and episodes that the real bars give."""

from functools import cache

import pandas as pd

from analytics.fx.monitor import read
from corrwatch.markets.fx.alerts import FxAlerts, judged
from corrwatch.markets.fx.events import News
from corrwatch.markets.fx.records import record_of
from tests.analytics.fx.support import real_readings, rules_of

SEVEN, ALL_CROSSES, NINE = FX_SETS = "2015_2016_7pairs", "2017_28pairs", "2022_2024_9pairs"


def ns(time):
    return pd.Timestamp(time).value


@cache
def real_records(shared, name):
    return judged(real_readings(shared, name), rules_of(name), News())


def notices(records, *alerts):
    return [notice for record in records for notice in record.reading.alerts if notice.name in alerts]


def episodes(records, alert):
    """When each opened and ended."""
    return {one.opened: one.ends for r in records for one in r.reading.episodes if one.alert == alert}


def measured_again(shared, name, index, days):
    """The records of these days, if they had come at this place in a set."""
    rules, found = rules_of(name), list(real_readings(shared, name)[:index])
    records = real_records(shared, name)[:index]
    for bars in days:
        day = read(bars, found, rules)
        records.append(FxAlerts(rules, News()).judged(record_of(day, found, rules), records))
        found.append(day)
    return records[index:]
