"""Random concurrent transactions, and kill -9 at random moments."""

import random
import threading
import time
from contextlib import contextmanager

import pytest

from labkit.clients import SourceError

ACCOUNTS = 1500
TOTAL = 2 * ACCOUNTS * 100
DEADLOCK = 1205


def transact(source, chance):
    """Moves money between two tables, now and then moving a row to another key as well."""
    a, b, amount = chance.randint(1, ACCOUNTS), chance.randint(1, ACCOUNTS), chance.randint(1, 50)
    note = chance.choice(["ab", "AB ", "b", "é", ""]) + str(chance.randint(1, 30))
    note_change = chance.choice(
        [
            f"DELETE FROM dbo.notes WHERE k = N'{note}'; INSERT INTO dbo.notes VALUES (N'{note}', {a})",
            f"DELETE FROM dbo.notes WHERE k = N'{note}'",
            f"UPDATE dbo.notes SET k = UPPER(k), v = {b} WHERE k = N'{note}'",
        ]
    )
    try:
        source.execute(
            "SET XACT_ABORT ON; BEGIN TRANSACTION; "
            f"UPDATE dbo.checking SET balance = balance - {amount} WHERE id IN ({a}, -{a}); "
            f"UPDATE dbo.savings SET balance = balance + {amount} WHERE id = {b}; "
            + (f"UPDATE dbo.checking SET id = -id WHERE id IN ({a}, -{a}); " if amount < 10 else "")
            + f"{note_change}; {'ROLLBACK' if amount == 50 else 'COMMIT'}"
        )
    except SourceError as error:
        if error.number not in (DEADLOCK, 2627):
            raise


@contextmanager
def repeating(*steps):
    done, errors = threading.Event(), []

    def repeat(step):
        try:
            while not done.wait(0.01):
                step()
        except BaseException as error:
            errors.append(error)

    threads = [threading.Thread(target=repeat, args=(step,)) for step in steps]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        done.set()
        for thread in threads:
            thread.join()
    assert not errors


@pytest.mark.threads
@pytest.mark.parametrize("pipeline", [{"snapshot": True}, {"snapshot": False}], indirect=True, ids=str)
def test_tables_end_equal_and_totals_hold(pipeline, request):
    snapshot = request.node.callspec.params["pipeline"]["snapshot"]
    chance = random.Random(20 + snapshot)
    for name in ("dbo.checking", "dbo.savings"):
        pipeline.create_table(name, "id int PRIMARY KEY, balance int NOT NULL")
        pipeline.source.execute(f"INSERT INTO {name} SELECT value, 100 FROM GENERATE_SERIES(1, {ACCOUNTS})")
    pipeline.create_table("dbo.notes", "k nvarchar(10) PRIMARY KEY, v int")
    pipeline.configure(speed={"readers": 2, "writers": 3, "batch_rows": 40}, max_rows_per_second=2000)

    def writer(seed):
        source, own_chance = pipeline.connect_source(), random.Random(seed)
        return lambda: transact(source, own_chance)

    def crash_after(progress):
        before, run = progress(), pipeline.run()
        pipeline.wait_until(lambda: progress() != before or progress() is None, "progress")
        time.sleep(chance.uniform(0, 0.3))
        run.kill()

    def copied():
        entities = pipeline.status()["entities"]
        return (
            sum(e.get("copy", {}).get("done", 0) for e in entities)
            if any(e["state"] == "copying" for e in entities)
            else None
        )

    reader, totals = pipeline.connect_target(), []

    def read_total():
        totals.append(
            reader.value("SELECT (SELECT SUM(balance) FROM checking) + (SELECT SUM(balance) FROM savings)")
        )

    with repeating(writer(1), writer(2)):
        for _ in range(4):
            crash_after(copied)
        pipeline.run_once()
        with repeating(read_total):
            for _ in range(5):
                crash_after(lambda: pipeline.status()["total_events"])
    pipeline.run_once()

    for name in ("dbo.checking", "dbo.savings", "dbo.notes"):
        pipeline.assert_equal(name)
    assert len(totals) > 10
    if snapshot:
        assert set(totals) == {TOTAL}
