"""What each dashboard shows. A row of panels is 24 columns wide.

Each kind of market has a file of its name here, which declares its `BOARD` and its `OVERVIEW_ROW`.
"""

from importlib import import_module

from flows.markets import KINDS
from grafana.board import Board
from grafana.boards import operations, overview

_KIND_FILES = [import_module(f"{__name__}.{kind}") for kind in KINDS]

BOARDS: dict[str, Board] = {
    board.name: board
    for board in (
        overview.board([file.OVERVIEW_ROW for file in _KIND_FILES]),
        *(file.BOARD for file in _KIND_FILES),
        operations.BOARD,
    )
}
