"""Files of XRP payments."""

from connectors.files.layouts import TIME_NAMES, UTC, FileFormat, Keep, Layout

_LAYOUTS = (
    Layout(
        "BigQuery",
        "account destination amountxrp",
        columns={"amountxrp": "drops", "deliveredamount": "delivered"},
        clock=UTC,
        keep=(
            Keep("transactiontype", "Payment", "not_a_payment"),
            Keep("transactionresult", "tesSUCCESS", "failed_payment"),
            Keep("amountxrp", ".+", "not_xrp"),
            Keep("sendmaxdex", "", "not_xrp"),
            Keep("sendmaxdexcurrency", "", "not_xrp"),
        ),
    ),
)

FILES = FileFormat(
    instrument=None,
    needs=("source destination drops",),
    spellings={
        "time": f"{TIME_NAMES} closetime closetimeiso",
        "hash": "txhash transactionhash",
        "source": "account sender from",
        "destination": "receiver to",
        "drops": "delivereddrops amountdrops",
        "ledger": "ledgerindex",
    },
    layouts=_LAYOUTS,
)
