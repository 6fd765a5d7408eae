import pytest
from pymongo.errors import (
    BulkWriteError,
    CursorNotFound,
    DuplicateKeyError,
    NotPrimaryError,
    OperationFailure,
    WriteConcernError,
)

from deputy.faults import Unavailable
from deputy.mongo import patient


@patient
async def fail(error):
    raise error


def bulk(*codes, concerns=()):
    return BulkWriteError({"writeErrors": [{"code": code} for code in codes], "writeConcernErrors": concerns})


@pytest.mark.parametrize(
    "error",
    [
        NotPrimaryError("not primary"),
        WriteConcernError("stepped down while waiting for a majority", 189),
        OperationFailure("no majority snapshot yet", 134),
        OperationFailure("aborted", 251, {"errorLabels": ["TransientTransactionError"]}),
        CursorNotFound("it was on the old primary", 43),
        bulk(11000, 11602),
        bulk(concerns=[{"code": 64}]),
    ],
)
async def test_what_an_election_causes_is_an_outage(error):
    with pytest.raises(Unavailable):
        await fail(error)


@pytest.mark.parametrize(
    "error", [DuplicateKeyError("twice", 11000), OperationFailure("bad", 2), bulk(11000)]
)
async def test_a_bug_is_not(error):
    with pytest.raises(type(error)):
        await fail(error)
