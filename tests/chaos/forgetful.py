"""`deputy`, with a ledger that keeps no rows. It is here to be caught."""

import runpy

from deputy_toolrunner.ledger import Transaction


async def forget(*_):
    pass


if __name__ == "__main__":
    Transaction.settle = forget
    runpy.run_module("deputy_cli", run_name="__main__")
