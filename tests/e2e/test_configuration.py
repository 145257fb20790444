"""The pipeline file as people save it, and its manual. tests/unit/test_config.c has the single mistakes."""

import re

import pytest

from harness import TOP


def test_every_key_is_in_the_manual():
    keys = set(re.findall(r'\{ "(\w+)", +KIND_', (TOP / "src/config/keys.c").read_text()))
    entries = re.findall(r"^\.It (.*)", (TOP / "man/ctsync.conf.5").read_text(), re.MULTILINE)
    assert "password_env" in keys
    assert set(re.findall(r"\bIc (\w+)", " ".join(entries))) == keys


def test_the_example_loads(pipeline):
    example = (TOP / "docs/ctsync.conf.example").read_text()
    enabled = re.sub(r"# (?!password_file)(\w+ = )", r"\1", example)
    del pipeline.env["SOURCE_PASSWORD"], pipeline.env["TARGET_PASSWORD"]
    for text in example, enabled:
        # Passwords are looked up after the whole file is read, and before any server is called.
        pipeline.file.write_text(re.sub(r"\w+\.example\.com", "127.0.0.1", text))
        assert "_PASSWORD, which source.password_env" in pipeline.ctsync("check", expect=2).stderr


def test_a_file_from_windows(pipeline):
    pipeline.create_table("dbo.Orders", "id int PRIMARY KEY", "(1), (2)", entity=False)
    (pipeline.folder / "secret.txt").write_text(pipeline.env.pop("SOURCE_PASSWORD") + "\r\n", "utf-8-sig")
    pipeline.configure(
        source={
            "tls": "Trust",
            "port": str(pipeline.source_account.port),
            "password_env": None,
            "password_file": "secret.txt",
        },
        entities=[{"table": "[DBO].[orders]", "target": "orders", "Existing": "MERGE"}],
    )
    pipeline.file.write_text(pipeline.file.read_text() + "\n# the end", "utf-8-sig", newline="\r\n")
    pipeline.run_once()
    assert pipeline.assert_equal("dbo.Orders", target="orders") == 2


def test_files_that_are_refused(pipeline):
    good = pipeline.file.read_text()
    last_line = good.count("\n") + 1
    for content, message in [
        (good.encode("utf-16"), "not as UTF-16"),
        ((good + "# Größe").encode("cp1252"), f"pipeline.conf:{last_line}: This is not UTF-8"),
        (
            (good + "retension = 1;").encode(),
            f'pipeline.conf:{last_line}: There is no setting "retension" here. Did you mean "retention"?',
        ),
        (good.replace("password_env", "password").encode(), "password_env or a file in password_file"),
        (good.encode() + b" " * 2**24, "larger than the limit"),
        (good.replace("SOURCE_PASSWORD", "NOT_SET").encode(), "NOT_SET"),
    ]:
        pipeline.file.write_bytes(content)
        assert message in pipeline.ctsync("check", expect=2).stderr


def test_patterns_that_match_nothing_are_listed(pipeline):
    pipeline.create_table("dbo.orders", "id int PRIMARY KEY", entity=False)
    pipeline.create_table("dbo.tmp_1", "id int PRIMARY KEY", entity=False)
    pipeline.create_table("dbo.salary", "id int PRIMARY KEY", entity=False, grant=False)
    pipeline.configure(include=["dbo.*", "sails.*"], exclude=["tmp_*", "salary"])
    findings = pipeline.ctsync("check", "--json").json["findings"]
    assert [each["cause"] for each in findings if each["id"] == "pattern-unmatched"] == [
        'The pattern "sails.*" in include matches no table that the login sees.',
        'The pattern "salary" in exclude matches no table that the login sees.',
    ]


@pytest.mark.parametrize("slip", ["salary tmp_1", "salary gone_*", "gone, sal*"])
def test_several_names_in_one_exclude_copy_nothing(pipeline, slip):
    for table in ("dbo.salary", "dbo.tmp_1", "dbo.[Order]", "dbo.[Order Lines]"):
        pipeline.create_table(table, "id int PRIMARY KEY", entity=False)
    pipeline.configure(include=["dbo.*"], exclude=[slip])
    assert "looks like several" in pipeline.run_once(expect=1).output
    assert "pattern-slip" in {finding["id"] for finding in pipeline.findings()}
    assert "salary" not in pipeline.target.column("SHOW TABLES")

    pipeline.configure(exclude=["Order Lines", "[Order Details]", "salary", "tmp_1"])
    pipeline.run_once()
    assert [entity["name"] for entity in pipeline.status()["entities"]] == ["dbo.Order"]


@pytest.mark.parametrize("slip", ["[dbo].[sal%]", "[dbo].[salar?]", "`salary`"])
def test_an_exclude_that_was_meant_to_match_copies_nothing(pipeline, slip):
    pipeline.create_table("dbo.salary", "id int PRIMARY KEY", entity=False)
    pipeline.configure(include=["dbo.*"], exclude=[slip])
    assert "[pattern-slip]" in pipeline.run_once(expect=1).output
    assert "salary" not in pipeline.target.column("SHOW TABLES")
