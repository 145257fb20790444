"""A view is held to the same rules as a table, whatever lies behind it."""

import pytest

MASKED = "MASKED WITH (FUNCTION = 'default()')"
PASSES = (
    "CREATE FUNCTION dbo.passes(@id int) RETURNS TABLE WITH SCHEMABINDING "
    "AS RETURN SELECT 1 AS ok WHERE @id > 1 OR USER_NAME() = 'dbo'"
)
POLICY = "CREATE SECURITY POLICY dbo.tenants ADD FILTER PREDICATE dbo.passes(id) ON dbo.people"


def people(source, salary="int"):
    source.execute(f"CREATE TABLE dbo.people (id int PRIMARY KEY, name varchar(5), salary {salary})")
    source.execute("INSERT INTO dbo.people VALUES (1, 'Ann', 5000), (2, 'Bo', 6000)")


def view(pipeline, query, name="dbo.v", sees_definitions=True, **settings):
    pipeline.source.execute(f"CREATE VIEW {name} AS {query}")
    pipeline.source.execute(f"GRANT SELECT ON {name} TO {pipeline.name}")
    if sees_definitions:
        pipeline.source.execute(f"GRANT VIEW DEFINITION TO {pipeline.name}")
    pipeline.add_table(name, track=False, grant=False, key=["id"], **settings)


def stopped_by(pipeline):
    """The finding that stops dbo.v, on which check and run agree."""
    pipeline.run_once(expect=1)
    finding = pipeline.finding_of("dbo.v")
    [checked] = [each for each in pipeline.findings() if each["severity"] == "error"]
    assert (checked["id"], checked["fix"]) == (finding["id"], finding["fix"])
    return finding


def test_a_view_that_the_login_cannot_look_into_gets_the_grant_that_settles_it(pipeline):
    people(pipeline.source, f"int {MASKED}")
    view(pipeline, "SELECT id, salary FROM dbo.people", sees_definitions=False)
    for expected in ("view-unproven", "masked-column"):
        finding = stopped_by(pipeline)
        assert finding["id"] == expected
        assert "v" not in pipeline.target.column("SHOW TABLES")
        pipeline.source.execute(finding["fix"])
    pipeline.run_once()
    assert pipeline.assert_equal("dbo.v") == 2


def test_a_trusted_view_needs_no_grant(pipeline):
    people(pipeline.source)
    view(pipeline, "SELECT id, salary FROM dbo.people", sees_definitions=False, trust_view=True)
    pipeline.run_once()
    assert pipeline.assert_equal("dbo.v") == 2


@pytest.mark.parametrize("hider", ["masked-column", "row-level-security"])
def test_every_way_to_a_table_is_followed(pipeline, hider):
    source = pipeline.source
    people(source, f"int {MASKED}" if hider == "masked-column" else "int")
    source.execute("ALTER TABLE dbo.people ADD bonus AS salary / 10")
    if hider == "row-level-security":
        source.execute(PASSES)
        source.execute(POLICY)
    source.execute("CREATE VIEW dbo.inner_view AS SELECT id, salary FROM people")
    source.execute("CREATE FUNCTION dbo.paid() RETURNS TABLE AS RETURN SELECT id, salary FROM dbo.people")
    source.execute("CREATE SYNONYM dbo.staff FOR dbo.people")
    source.execute("CREATE TABLE dbo.ids (id int PRIMARY KEY); INSERT INTO dbo.ids VALUES (1)")
    queries = {
        "star": "SELECT * FROM dbo.people",
        "expression": "SELECT id, salary * 2 AS twice FROM dbo.people",
        "computed": "SELECT id, bonus FROM dbo.people",
        "nested": "SELECT id, salary FROM dbo.inner_view",
        "by_function": "SELECT id, salary FROM dbo.paid()",
        "by_synonym": "SELECT id, salary FROM dbo.staff",
        "subquery": "SELECT id, (SELECT MAX(salary) FROM dbo.people) AS most FROM dbo.ids",
        "unmasked_columns": "SELECT id, name FROM dbo.people",
        "other_table": "SELECT id FROM dbo.ids",
    }
    for name, query in queries.items():
        view(pipeline, query, f"dbo.{name}")
    pipeline.run_once(expect=1)
    found = {each["name"][4:]: each.get("finding", {}).get("id") for each in pipeline.status()["entities"]}
    safe = {"other_table"} | ({"unmasked_columns"} if hider == "masked-column" else set())
    assert found == {name: None if name in safe else hider for name in queries}


def test_a_table_of_another_database(pipeline, make_pipeline):
    other = make_pipeline()
    people(other.source, f"int {MASKED}")
    other.source.execute(
        f"CREATE USER reader FOR LOGIN {pipeline.name}; GRANT SELECT ON dbo.people TO reader"
    )
    view(pipeline, f"SELECT id, salary FROM {other.database}.dbo.people")
    pipeline.source.execute(f"GRANT UNMASK TO {pipeline.name}")
    for expected in ("view-unproven", "masked-column"):
        finding = stopped_by(pipeline)
        assert finding["id"] == expected
        pipeline.source.execute(finding["fix"])
    pipeline.run_once()
    assert pipeline.assert_equal("dbo.v") == 2


@pytest.mark.simulator
@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (f"ALTER TABLE dbo.people ALTER COLUMN salary ADD {MASKED}", "masked-column"),
        (POLICY, "row-level-security"),
    ],
    ids=["mask", "policy"],
)
def test_a_change_behind_a_view_during_a_refresh(pipeline, change, expected):
    people(pipeline.source)
    pipeline.source.execute(PASSES)
    view(pipeline, "SELECT id, salary FROM dbo.people")
    pipeline.run_once()
    pipeline.source.execute("EXEC sim.on_read @action = 'sql', @sql = %s", [change])
    assert stopped_by(pipeline)["id"] == expected
    assert pipeline.assert_equal("dbo.v") == 2


@pytest.mark.simulator
def test_a_mask_that_comes_and_goes_within_one_read(pipeline):
    people(pipeline.source)
    view(pipeline, "SELECT id, salary FROM dbo.people")
    pipeline.target.execute("CREATE TABLE v (id int PRIMARY KEY, salary int CHECK (salary > 0))")
    alter = "ALTER TABLE dbo.people ALTER COLUMN salary"
    pipeline.source.execute("EXEC sim.on_read @action = 'sql', @sql = %s", [f"{alter} ADD {MASKED}"])
    pipeline.source.execute(
        "EXEC sim.on_read @action = 'sql', @after_rows = 1, @sql = %s", [f"{alter} DROP MASKED"]
    )
    assert "error" not in pipeline.run_once().output.lower()
    assert pipeline.assert_equal("dbo.v") == 2


def test_stale_column_types_corrupt_nothing(pipeline):
    source = pipeline.source
    source.execute(
        "CREATE TABLE dbo.t (id int PRIMARY KEY, wide varchar(5), "
        "page varchar(5) COLLATE Latin1_General_CI_AS, "
        "amount decimal(5,1), moment datetime, number int, required int NOT NULL)"
    )
    view(pipeline, "SELECT id, wide, page, amount, moment, number, required FROM dbo.t")
    for column in (
        "wide nvarchar(50)",
        "page varchar(5) COLLATE Cyrillic_General_CI_AS",
        "amount decimal(12,4)",
        "moment datetime2(6)",
        "number bigint",
        "required int NULL",
    ):
        source.execute(f"ALTER TABLE dbo.t ALTER COLUMN {column}")
    source.execute(
        "INSERT INTO dbo.t VALUES "
        "(1, N'longer than five', N'Ж', 1234567.1234, '2031-01-02T03:04:05.123456', 12345678901, NULL)"
    )
    pipeline.run_once()
    assert pipeline.target.query(
        "SELECT wide, page, CONCAT(amount), CONCAT(moment), number, required FROM v"
    ) == [("longer than five", "Ж", "1234567.1234", "2031-01-02 03:04:05.123456", 12345678901, None)]


@pytest.mark.simulator
def test_a_type_that_changes_behind_a_trusted_view_while_it_is_read(pipeline):
    people(pipeline.source)
    pipeline.source.execute("ALTER TABLE dbo.people ALTER COLUMN name varchar(20)")
    view(pipeline, "SELECT id, name FROM dbo.people", sees_definitions=False, trust_view=True)
    pipeline.run_once()
    pipeline.source.execute(
        "EXEC sim.on_read @action = 'sql', @sql = N'ALTER TABLE dbo.people ALTER COLUMN name nvarchar(20)'"
    )
    pipeline.run_once()
    assert pipeline.assert_equal("dbo.v") == 2


def test_a_view_that_cannot_run(pipeline):
    people(pipeline.source)
    view(pipeline, "SELECT id, name FROM dbo.people")
    pipeline.source.execute("ALTER TABLE dbo.people DROP COLUMN name")
    finding = stopped_by(pipeline)
    assert finding["id"] == "view-broken"
    assert finding["evidence"]
