"""Small files, and the rows that they should give, for the tests of headers, names and times."""

DAYS = ("2024-03-04", "2024-03-05")
NINJA = "20240613 123100;1;2;1;1.25;210"
KLINE = "1718281800000,1,2,1,1.25,9.5,1718282099999,11,7,4,5,0"
MT5 = "time,open,high,low,close,tick_volume,spread,real_volume\n1718292600,1,2,1,1.25,9,2,0"
CELL = "date,close\n{},1.25".format


def table(header, row, days=DAYS):
    """Two days, whose `{close}` is 10 and then 11, and whose `{raw}` is four times that."""
    rows = (
        row.format(day=day, close=close, raw=4 * close) for day, close in zip(days, (10, 11), strict=True)
    )
    return "\n".join([header, *rows])


def expected(kind, symbol="KO", **both):
    first, second = ({"date": day, "symbol": symbol, **both} for day in DAYS)
    return [{**first, kind: 10}, {**second, kind: 11, "previous_close": 10}]
