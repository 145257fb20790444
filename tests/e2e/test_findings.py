"""Each fault gives one finding, the same in check and on a running entity, and its fix clears it."""

import shlex

import pytest

from e2e.control import Viewer, run_and_settle

KEYED = "id int PRIMARY KEY, v int"
ROWS = "(1, 1), (2, 2)"


def problems(pipeline):
    return [finding for finding in pipeline.findings() if finding["severity"] in ("warning", "error")]


def by_entity(pipeline):
    found = problems(pipeline)
    assert len(found) == len({finding["entity"] for finding in found}), found
    return {finding["entity"]: finding for finding in found}


def wait_for_the_same(pipeline, expected):
    """Waits until each entity has stopped with the id and the fix that check gave."""

    def stopped():
        entities = {entity["name"]: entity.get("finding") or {} for entity in pipeline.status()["entities"]}
        for name, finding in expected.items():
            for key in ("id", "fix", "evidence"):
                assert entities[name].get(key) == finding[key], name
        return True

    pipeline.wait_until(stopped, "the entities to stop")


def run_fix(pipeline, finding):
    if finding["fix_kind"] == "command":
        pipeline.ctsync(*shlex.split(finding["fix"]))
    else:
        getattr(pipeline, finding["fix_kind"]).execute(finding["fix"])


def wait_well(pipeline):
    pipeline.ctsync("recheck")
    pipeline.wait_until(
        lambda: {entity["state"] for entity in pipeline.status()["entities"]} == {"active"}, "active entities"
    )
    pipeline.wait_equal()
    assert problems(pipeline) == []


@pytest.mark.target
def test_a_healthy_pipeline_is_clean_before_and_after_its_first_run(pipeline):
    pipeline.create_table("dbo.t", KEYED, ROWS)
    pipeline.create_table("dbo.narrow", KEYED, ROWS, grant=False, exclude_columns=["V"])
    pipeline.source.execute(f"GRANT SELECT (id), VIEW CHANGE TRACKING ON dbo.narrow TO {pipeline.name}")
    text = pipeline.ctsync("check").stdout
    for line in ("[guarantee-snapshot]", "[policies-unseen]", "2 entities can replicate."):
        assert line in text
    assert pipeline.target.column("SHOW TABLES") == []
    pipeline.run_once()
    findings = pipeline.ctsync("check", "--json").json["findings"]
    assert {finding["severity"] for finding in findings} == {"tip"}
    assert "needless-rights" not in {finding["id"] for finding in findings}


def test_faults_that_are_there_from_the_start(pipeline):
    source, user = pipeline.source, pipeline.name
    pipeline.configure(auto_activate=True)
    pipeline.create_table("dbo.by_index", "a int NULL UNIQUE, b int NOT NULL UNIQUE", ROWS, track=False)
    pipeline.create_table("dbo.by_identity", "n int IDENTITY, v int", "(5), (5)", track=False)
    pipeline.create_table("dbo.heap", "row_id int, v int", "(5, 5), (5, 5)", track=False)
    pipeline.create_table("dbo.no_alter", KEYED, ROWS, track=False)
    pipeline.create_table("dbo.no_rights", KEYED, ROWS, grant=False)
    pipeline.create_table("dbo.no_select", KEYED, ROWS)
    pipeline.create_table("dbo.no_column", KEYED, ROWS, grant=False)
    pipeline.create_table("dbo.no_changes", KEYED, ROWS)
    pipeline.create_table("dbo.masked", f"{KEYED} MASKED WITH (FUNCTION = 'default()')", ROWS)
    pipeline.create_table("dbo.filled", KEYED, ROWS)
    source.execute(f"REVOKE SELECT ON dbo.no_select FROM {user}")
    source.execute(f"GRANT SELECT (id), VIEW CHANGE TRACKING ON dbo.no_column TO {user}")
    source.execute(f"REVOKE VIEW CHANGE TRACKING ON dbo.no_changes FROM {user}")
    for table in ("by_index", "by_identity", "heap"):
        source.execute(f"GRANT ALTER ON dbo.{table} TO {user}")
    pipeline.target.execute("CREATE TABLE filled (id int PRIMARY KEY, v int)")
    pipeline.target.execute("INSERT INTO filled VALUES (1, 0)")
    expected = {
        "dbo.by_index": ("no-primary-key", "not enabled", "ADD PRIMARY KEY NONCLUSTERED ([b])"),
        "dbo.by_identity": ("no-primary-key", "not enabled", "ADD PRIMARY KEY NONCLUSTERED ([n])"),
        "dbo.heap": ("no-primary-key", "not enabled", "ADD [row_id_] bigint IDENTITY"),
        "dbo.no_alter": ("alter-table-denied", "Cannot find the object", "GRANT ALTER ON [dbo].[no_alter]"),
        "dbo.no_rights": ("select-denied", "SELECT permission was denied", "GRANT VIEW CHANGE TRACKING"),
        "dbo.no_select": ("select-denied", "SELECT permission was denied", "SELECT ON [dbo].[no_select] TO"),
        "dbo.no_column": ("select-denied", "denied on the column 'v'", "[no_column] ([v]) TO"),
        "dbo.no_changes": ("view-change-tracking-denied", "was denied", "GRANT VIEW CHANGE TRACKING"),
        "dbo.masked": ("masked-column", "is_masked", "GRANT UNMASK"),
        "dbo.filled": ("target-not-empty", "", "--existing merge"),
    }

    found = by_entity(pipeline)
    assert {name: finding["id"] for name, finding in found.items()} == {n: e[0] for n, e in expected.items()}
    for name, (_, words, fix) in expected.items():
        assert words in (found[name]["evidence"] or ""), name
        assert fix in found[name]["fix"], name
    assert source.value("SELECT COUNT(*) FROM sys.change_tracking_tables") == 6

    run = pipeline.run()
    wait_for_the_same(pipeline, found)
    assert "masked" not in pipeline.target.column("SHOW TABLES")
    for finding in found.values():
        run_fix(pipeline, finding)
    wait_well(pipeline)
    assert "ENABLE CHANGE_TRACKING" in run.stop().output


def test_faults_that_arise_while_running(pipeline):
    source, user = pipeline.source, pipeline.name
    faults = {
        "dbo.no_select": ("select-denied", f"DENY SELECT ON dbo.no_select TO {user}"),
        "dbo.no_changes": (
            "view-change-tracking-denied",
            f"REVOKE VIEW CHANGE TRACKING ON dbo.no_changes FROM {user}",
        ),
        "dbo.untracked": ("tracking-off-table", "ALTER TABLE dbo.untracked DISABLE CHANGE_TRACKING"),
    }
    for table in [*faults, "dbo.well"]:
        pipeline.create_table(table, KEYED, ROWS)
    run = run_and_settle(pipeline)

    for table, (_, statement) in faults.items():
        source.execute(statement)
        source.execute(f"DELETE FROM {table} WHERE id = 1")
    source.execute("UPDATE dbo.well SET v = 7")
    found = by_entity(pipeline)
    assert {name: finding["id"] for name, finding in found.items()} == {n: f[0] for n, f in faults.items()}
    wait_for_the_same(pipeline, found)
    pipeline.wait_equal("dbo.well")

    for finding in found.values():
        run_fix(pipeline, finding)
    pipeline.wait_equal("dbo.no_select", "dbo.no_changes")
    # The delete was made while tracking was off, so only a copy brings it over.
    gap = by_entity(pipeline)
    assert {name: finding["id"] for name, finding in gap.items()} == {"dbo.untracked": "position-expired"}
    wait_for_the_same(pipeline, gap)
    run_fix(pipeline, gap["dbo.untracked"])
    wait_well(pipeline)
    run.stop()


@pytest.mark.pipeline(tracking=False)
def test_without_automatic_activation_an_untracked_table_is_only_copied(pipeline):
    pipeline.create_table("dbo.a", KEYED, ROWS)
    pipeline.create_table("dbo.b", KEYED, ROWS)
    pipeline.source.execute(f"GRANT ALTER TO {pipeline.name}")
    (database,) = problems(pipeline)
    assert database["id"] == "tracking-off-database"
    assert database["evidence"]
    run = pipeline.run()
    pipeline.wait_equal()
    wait_for_the_same(pipeline, {"dbo.a": database})
    assert not [sql for sql in pipeline.statements() if "ALTER DATABASE" in sql]

    pipeline.source.execute("DELETE FROM dbo.a WHERE id = 1")
    run_fix(pipeline, database)
    for expected in ("tracking-off-table", "copy-needed"):
        found = by_entity(pipeline)
        assert [finding["id"] for finding in found.values()] == [expected] * 2
        pipeline.ctsync("recheck", expect=1)
        wait_for_the_same(pipeline, found)
        for finding in found.values():
            run_fix(pipeline, finding)
    wait_well(pipeline)
    run.stop()


@pytest.mark.pipeline(tracking=False)
def test_automatic_activation_needs_alter_on_the_database(pipeline):
    pipeline.create_table("dbo.a", KEYED, ROWS)
    pipeline.create_table("dbo.b", KEYED, ROWS)
    pipeline.configure(auto_activate=True, retention="36 hours")
    (denied,) = problems(pipeline)
    assert denied["id"] == "alter-database-denied"
    assert "does not have permission to alter database" in denied["evidence"]
    run = pipeline.run()
    wait_for_the_same(pipeline, {"dbo.a": denied, "dbo.b": denied})
    run_fix(pipeline, denied)
    wait_well(pipeline)
    run.stop()
    assert pipeline.source.query(
        "SELECT retention_period, retention_period_units FROM sys.change_tracking_databases "
        "WHERE database_id = DB_ID()"
    ) == [(36, 2)]
    pipeline.ctsync("teardown", "--apply", env=pipeline.admin_env)
    assert pipeline.source.value("SELECT CHANGE_TRACKING_CURRENT_VERSION()") is None


@pytest.mark.simulator
def test_a_position_nears_its_expiry_and_expires(pipeline):
    pipeline.create_table("dbo.t", KEYED, ROWS)
    pipeline.run_once()
    pipeline.source.execute("DELETE FROM dbo.t WHERE id = 1")
    for table in ("_ctsync_entities", "_ctsync_versions"):
        pipeline.target.execute(f"UPDATE {table} SET current_at = current_at - 40 * 3600")
    (expiring,) = problems(pipeline)
    assert expiring["id"] == "position-expiring"
    run_fix(pipeline, expiring)
    assert problems(pipeline) == []

    pipeline.source.execute("EXEC sim.cleanup")
    (expired,) = problems(pipeline)
    assert expired["id"] == "position-expired"
    assert "CHANGE_TRACKING_MIN_VALID_VERSION() = 1" in expired["evidence"]
    run = pipeline.run()
    wait_for_the_same(pipeline, {"dbo.t": expired})
    run_fix(pipeline, expired)
    wait_well(pipeline)
    run.stop()


def test_row_level_security_is_found_whether_or_not_the_policy_shows(pipeline):
    source = pipeline.source
    pipeline.create_table("dbo.t", KEYED, ROWS)
    source.execute(
        "CREATE FUNCTION dbo.passes(@v int) RETURNS TABLE WITH SCHEMABINDING "
        "AS RETURN SELECT 1 AS ok WHERE @v = 1"
    )
    source.execute("CREATE SECURITY POLICY dbo.tenants ADD FILTER PREDICATE dbo.passes(v) ON dbo.t")
    (counted,) = problems(pipeline)
    assert (counted["id"], counted["cause"][:24]) == ("row-level-security", "1 row of dbo.t is hidden")
    pipeline.run_once(expect=1)
    assert pipeline.entity("dbo.t")["finding"]["id"] == "row-level-security"

    source.execute(f"GRANT VIEW DEFINITION TO {pipeline.name}")
    (seen,) = problems(pipeline)
    assert seen["id"] == "row-level-security"
    assert "tenants" in seen["cause"]
    pipeline.configure(entities=[{"table": "dbo.t", "allow_hidden_rows": True}])
    pipeline.run_once()
    assert problems(pipeline) == []
    assert pipeline.target.query("SELECT id FROM t") == [(1,)]


@pytest.mark.pipeline(snapshot=False)
@pytest.mark.target
def test_findings_about_the_servers(pipeline):
    source, user = pipeline.source, pipeline.name
    pipeline.create_table("dbo.t", KEYED, ROWS)
    source.execute(f"ALTER DATABASE {pipeline.database} SET CHANGE_TRACKING (AUTO_CLEANUP = OFF)")
    source.execute(f"ALTER ROLE db_datawriter ADD MEMBER {user}; GRANT DELETE ON dbo.t TO {user}")
    pipeline.target.execute(f"REVOKE INDEX, DELETE, CREATE ON {pipeline.target_database}.* FROM {user}")
    expected = {
        "auto-cleanup-off": "AUTO_CLEANUP is off",
        "guarantee-convergent": "half a source transaction",
        "needless-rights": ": db_datawriter, DELETE.",
        "target-privileges-denied": ": DELETE, CREATE, INDEX.",
    }
    found = {finding["id"]: finding for finding in pipeline.findings()}
    for name, words in expected.items():
        assert words in found[name]["cause"]
        run_fix(pipeline, found[name])
    assert not {finding["id"] for finding in pipeline.ctsync("check", "--json").json["findings"]} & set(
        expected
    )

    pipeline.configure(entities=["dbo.t", "dbo.absent"])
    (missing,) = problems(pipeline)
    assert (missing["id"], missing["entity"]) == ("table-missing", "dbo.absent")
    assert "Invalid object name" in missing["evidence"]

    wrong = {"SOURCE_PASSWORD": "Wrong source 1", "TARGET_PASSWORD": "Wrong target 1"}
    refused = pipeline.ctsync("check", "--json", env=wrong, expect=1)
    assert [finding["code"] for finding in refused.json["findings"]] == [18456, 1045]
    assert "Wrong " not in refused.output


def test_health_says_what_it_cannot_see_and_apply_takes_an_administrator(pipeline):
    pipeline.create_table("dbo.t", KEYED, ROWS)
    run = run_and_settle(pipeline)
    pipeline.source.execute("UPDATE dbo.t SET v = 3")
    admin = pipeline.lab.source_admin
    with Viewer(pipeline) as viewer:
        health = viewer.ask("health")["result"]
        assert (health["retention_minutes"], health["auto_cleanup"], health["version"]) == (2880, True, 1)
        assert [(table["name"], table["min_valid_version"]) for table in health["tables"]] == [("dbo.t", 0)]
        assert health["sessions"] == []
        assert "VIEW SERVER STATE" in health["unknown"][-1]["grant"]

        for unknown in health["unknown"]:
            fix = {"fix_kind": "source", "fix": unknown["grant"]}
            assert viewer.ask("apply", **fix)["finding"]["id"] == "admin-needed"
            assert viewer.ask("apply", **fix, user=admin.user, password=admin.password)["ok"]
        health = viewer.ask("health")["result"]
        assert health["unknown"] == []
        assert health["tables"][0]["side_rows"] == 2
        assert health["commit_table"]["rows"] is not None
        assert {session["program"][:6] for session in health["sessions"]} == {"ctsync"}

        fix = {
            "fix_kind": "target",
            "fix": "CREATE TABLE a (c int COMMENT 'x;''y'); CREATE TABLE `b;` (c int);",
        }
        assert viewer.ask("apply", **fix)["ok"]
        assert {"a", "b;"} <= set(pipeline.target.column("SHOW TABLES"))
    assert admin.password not in run.stop().output


@pytest.mark.simulator
def test_stuck_cleanup_is_a_warning(pipeline):
    pipeline.create_table("dbo.t", KEYED, ROWS)
    pipeline.source.execute("UPDATE dbo.t SET v = v + 1;" * 100)
    pipeline.source.execute("EXEC sim.age_commits @minutes = 3000")
    assert problems(pipeline) == []
    pipeline.source.execute("EXEC sim.age_commits @minutes = 3000")
    assert [finding["id"] for finding in problems(pipeline)] == ["cleanup-stuck"]
    pipeline.source.execute("EXEC sim.cleanup")
    assert problems(pipeline) == []
