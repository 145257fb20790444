"""Random concurrent transactions, and kill -9 at random moments."""

import random
import time

import pytest

from e2e import bank


@pytest.mark.threads
@pytest.mark.parametrize("pipeline", [{"snapshot": True}, {"snapshot": False}], indirect=True, ids=str)
def test_tables_end_equal_and_totals_hold(pipeline, request):
    snapshot = request.node.callspec.params["pipeline"]["snapshot"]
    chance = random.Random(20 + snapshot)
    bank.create(pipeline)
    pipeline.configure(speed={"readers": 2, "writers": 3, "batch_rows": 40}, max_rows_per_second=2000)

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

    with bank.repeating(bank.writer(pipeline, 1), bank.writer(pipeline, 2)):
        for _ in range(4):
            crash_after(copied)
        pipeline.run_once()
        with bank.repeating(read_total):
            for _ in range(5):
                crash_after(lambda: pipeline.status()["total_events"])
    pipeline.run_once()

    for name in bank.TABLES:
        pipeline.assert_equal(name)
    assert len(totals) > 10
    if snapshot:
        assert set(totals) == {bank.TOTAL}


@pytest.mark.simulator
def test_a_huge_transaction_commits_in_pieces_and_survives_a_kill(pipeline):
    rows, size = 270, 2**20  # a piece ends at 256 MiB
    pipeline.create_table(
        "dbo.t",
        "id int PRIMARY KEY, size int, body AS REPLICATE(CAST('x' AS varchar(max)), size)",
        ", ".join(f"({n}, 0)" for n in range(rows)),
    )
    pipeline.run_once()
    version = pipeline.entity("dbo.t")["version"]
    pipeline.source.execute(f"UPDATE dbo.t SET size = {size}")
    pipeline.source.execute(
        f"EXEC sim.on_read @action = 'silence', @reads = 'changes', @after_rows = {rows - 1}"
    )

    def applied():
        return pipeline.target.column("SELECT id FROM t WHERE size > 0")

    run = pipeline.run()
    pipeline.wait_until(applied, "the first piece")
    run.kill()
    first_piece = applied()
    assert len(first_piece) < rows
    assert pipeline.entity("dbo.t")["version"] == version

    # The rest must come from the huge transaction, so only the first piece is made light again.
    pipeline.source.execute(f"UPDATE dbo.t SET size = 1 WHERE id IN {tuple(first_piece)}")
    pipeline.run_once()
    sizes = "SELECT id, size FROM t ORDER BY id"
    assert pipeline.target.query(sizes) == pipeline.source.query(sizes)
