"""A random workload on three tables, in which two tables' balances always have the same total."""

import random
import threading
from contextlib import contextmanager

from labkit.clients import SourceError

TABLES = ("dbo.checking", "dbo.savings", "dbo.notes")
ACCOUNTS = 1500
TOTAL = 2 * ACCOUNTS * 100
DEADLOCK = 1205


def transact(source, chance):
    """Moves money between two tables, now and then moving a row to another key as well."""
    a, b, amount = chance.randint(1, ACCOUNTS), chance.randint(1, ACCOUNTS), chance.randint(1, 50)
    note = chance.choice(["ab", "AB ", "b", "é", ""]) + str(chance.randint(1, 30))
    note_change = chance.choice(
        [
            f"DELETE FROM dbo.notes WHERE k = N'{note}'; "
            f"INSERT INTO dbo.notes (k, v) VALUES (N'{note}', {a})",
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


def create(pipeline):
    for name in TABLES[:2]:
        pipeline.create_table(name, "id int PRIMARY KEY, balance int NOT NULL")
        pipeline.source.execute(f"INSERT INTO {name} SELECT value, 100 FROM GENERATE_SERIES(1, {ACCOUNTS})")
    pipeline.create_table("dbo.notes", "k nvarchar(10) PRIMARY KEY, v int")


def writer(pipeline, seed):
    source, chance = pipeline.connect_source(), random.Random(seed)
    return lambda: transact(source, chance)
