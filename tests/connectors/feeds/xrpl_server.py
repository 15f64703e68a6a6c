"""A rippled server after the XRP Ledger's API reference, version 1."""

import json
from contextlib import suppress
from hashlib import sha256

from tests.connectors.feeds.vendor import TICK, Vendor

RIPPLE_EPOCH = 946_684_800
DAY = 86_400
QUOTA = "rate limit: units quota (500000 per 3600s) exhausted, retry in ~{}ms"


class XrplServer(Vendor):
    """Ledgers close every `interval` seconds, which is slow, so that days of them fit into a test."""

    name = "xrpl"
    market = "xrp"
    history_days = 1
    interval = 3_000
    oldest = 0
    holes = ()
    ban = 0
    """In milliseconds."""

    def __init__(self, now=None):
        super().__init__(now)
        self.commands = []

    def settings(self):
        return {"servers": [self.socket_url]}

    def newest(self):
        return int(self.clock()) // self.interval

    def payments(self, index):
        """Hash and drops. Every third ledger is empty."""
        return {sha256(b"%d %d" % (index, n)).hexdigest().upper(): 10**6 + index for n in range(index % 3)}

    def transactions(self, index):
        outcome = {"AffectedNodes": [{"ModifiedNode": {}}], "TransactionResult": "tesSUCCESS"}
        for digest, drops in self.payments(index).items():
            wallets = {"Account": f"rSender{index % 7}", "Destination": "rReceiver", "Amount": str(drops)}
            payment = {"TransactionType": "Payment", **wallets, "metaData": outcome}
            yield payment | {"hash": digest}
            if digest < "1":
                yield payment | {"hash": digest[::-1], "SendMax": {"currency": "USD", "value": "1"}}
                yield payment | {"hash": digest[1:] + "0", "TransactionType": "CheckCreate"}

    def expected(self, since):
        """Every ledger, and every payment."""
        start = (int(since) // DAY - self.history_days) * DAY
        indices = set(range(max(-(-start // self.interval), self.oldest), self.newest() + 1)) - set(
            self.holes
        )
        payments = {digest: drops for index in indices for digest, drops in self.payments(index).items()}
        return dict.fromkeys(indices, "whole") | payments

    @staticmethod
    def found(facts):
        return dict(
            (row["key"].hex().upper(), row["drops"]) if row["source"] else (row["ledger"], "whole")
            for row in facts.to_pylist()
        )

    def converse(self, socket):
        announced = fault = None
        while not self.closed.is_set():
            with suppress(TimeoutError):
                request = json.loads(socket.recv(TICK))
                self.commands.append(request["command"])
                if self.ban:
                    _reply(socket, request, error="tooBusy", error_message=QUOTA.format(self.ban))
                elif request["command"] == "subscribe":
                    assert request["streams"] == ["ledger", "transactions"]
                    announced, fault = self.newest(), self.next_fault(stream=True)
                    _reply(socket, request, result=self._closing(announced))
                    self.streams += 1
                elif request["command"] == "server_info":
                    held = self._closing(self.newest())["validated_ledgers"]
                    _reply(socket, request, result={"info": {"complete_ledgers": held}})
                else:
                    self._ledger(socket, request, self.next_fault() if request["transactions"] else None)
            if fault:
                return self._spoil(socket, fault)
            while announced and announced < self.newest():
                announced += 1
                for message in self.streamed(announced):
                    socket.send(json.dumps(message))
        return None

    def streamed(self, index):
        entries = [dict(entry) for entry in self.transactions(index)]
        header = {"type": "transaction", "ledger_index": index, "validated": True}
        return [
            {"type": "ledgerClosed", "txn_count": len(entries), **self._closing(index)},
            *(header | {"meta": entry.pop("metaData"), "transaction": entry} for entry in entries),
        ]

    def _closing(self, index):
        held = f"{self.oldest or 32570}-{index}"
        return {"ledger_index": index, "ledger_time": self.close_time(index), "validated_ledgers": held}

    def close_time(self, index):
        return index * self.interval - RIPPLE_EPOCH

    def _ledger(self, socket, request, fault):
        index = self.newest() if request["ledger_index"] == "validated" else request["ledger_index"]
        if request["transactions"]:
            self.requests.append(index)
        if not self.oldest <= index <= self.newest() or index in self.holes:
            return _reply(socket, request, error="lgrNotFound", error_code=21, error_message="ledgerNotFound")
        if fault == "busy":
            return _reply(
                socket, request, error="tooBusy", error_code=9, error_message="The server is too busy."
            )
        if fault not in (None, "empty"):
            return self._spoil(socket, fault)
        transactions = list(self.transactions(index))
        if fault and not transactions:
            self.faults.appendleft(fault)
        ledger = {"ledger_index": str(index), "close_time": self.close_time(index), "closed": True}
        ledger["transaction_hash"] = ("A" if transactions else "0") * 64
        if request["transactions"] and request["expand"]:
            ledger["transactions"] = [] if fault else transactions
        return _reply(socket, request, result={"ledger": ledger, "ledger_index": index, "validated": True})

    def _spoil(self, socket, fault):
        match fault:
            case "drop":
                socket.close_socket()
            case "stall":
                self.stall()
            case "limit":
                socket.close(1008, "threshold exceeded")
            case "garbage":
                socket.send("upstream timed out")


def _reply(socket, request, **fields):
    status = "error" if "error" in fields else "success"
    socket.send(json.dumps({"id": request["id"], "type": "response", "status": status, **fields}))
