"""Files of XRP payments."""

from connectors.files.layouts import TIME_NAMES, FileFormat, Keep, Layout

_PAYMENTS = (
    Keep("transactiontype", "Payment", "not_a_payment"),
    Keep("transactionresult", "tesSUCCESS", "failed_payment"),
    Keep("amountxrp", ".+", "not_xrp"),
    Keep("currency", "XRP", "not_xrp"),
    Keep("sendmaxdex", "", "not_xrp"),
    Keep("sendmaxdexcurrency", "", "not_xrp"),
    Keep("partialpaymentflag", "false|0|", "not_xrp"),  # The ledger allows none from XRP to XRP.
)
_BIGQUERY = {"amountxrp": "drops", "deliveredamount": "delivered"}
_DUNE = {"amountraw": "drops"}

FILES = FileFormat(
    instrument=None,
    needs=("source destination drops",),
    spellings={
        "time": f"{TIME_NAMES} closetime closetimeiso ledgerclosetime blocktime dt ts",
        "hash": "txhash transactionhash",
        "source": "account sender from fromaccount accountaddress",
        "destination": "receiver to toaccount destinationaddress",
        "drops": "delivereddrops amountdrops",
        "ledger": "ledgerindex blocknumber",
    },
    layouts=(
        Layout("BigQuery", "account destination amountxrp", columns=_BIGQUERY, zone="UTC", keep=_PAYMENTS),
        Layout("Dune", "blocktime currency amountraw", columns=_DUNE, zone="UTC", keep=_PAYMENTS),
        Layout("Allium", "ledgerclosetime", zone="UTC", keep=_PAYMENTS),
    ),
)
