import datetime
import traceback

import pytest
import sqlalchemy

from gradbook.errors import GradbookError
from gradbook.workflows.search.ledger import Ledger, Result
from gradbook.workflows.search.storage import VARIABLE, open_storage


def result(score):
    return Result(0, {}, [0], None, "complete", [score], [[]], [], 1.0, "")


@pytest.fixture
def storage(tmp_path, monkeypatch):
    monkeypatch.delenv(VARIABLE, raising=False)
    with open_storage(tmp_path) as opened:
        yield opened


def test_a_job_goes_to_the_first_claim_until_its_owner_frees_it(storage):
    here, there = (Ledger(storage, "study", True, owner) for owner in ("here", "there"))
    assert here.claim("a")
    assert there.claim("a") is None
    there.release_own()
    assert there.taken() == {"a"}
    here.release_own()
    there.record(there.claim("a"), result(0.5))
    there.release_own()
    assert here.claim("a") is None
    assert here.results() == {"a": result(0.5)}


def test_a_silent_machine_loses_its_job_and_cannot_record_it_late(storage):
    here, there = (Ledger(storage, "study", True, owner) for owner in ("here", "there"))
    asleep = there.claim("a")
    with storage.engine.begin() as connection:
        long_ago = datetime.datetime(2000, 1, 1).isoformat(" ")
        connection.execute(sqlalchemy.text("UPDATE trial_heartbeats SET heartbeat = :at"), {"at": long_ago})
    assert here.taken() == set()
    here.record(here.claim("a"), result(0.5))
    with there.working_on(asleep):
        there.record(asleep, result(0.9))
    assert here.results() == {"a": result(0.5)}


@pytest.mark.parametrize(
    "url",
    [
        "nosuchdb://me:hunter2@nowhere/trials",
        "nosuchdb://me:p@hunter2@nowhere/trials",
        "nosuchdb://me:hunter2/trials",
        "sqlite://me:hunter2@nowhere/trials",
        "me:hunter2",
    ],
)
def test_a_bad_url_gives_a_message_without_the_password(tmp_path, monkeypatch, url):
    monkeypatch.setenv(VARIABLE, url)
    with pytest.raises(GradbookError, match=VARIABLE) as raised, open_storage(tmp_path):
        pass
    assert "hunter2" not in "".join(traceback.format_exception(raised.value))
