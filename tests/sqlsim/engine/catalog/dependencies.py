"""Views of what definitions refer to."""

from __future__ import annotations

from sqlsim.contract import SqlError
from sqlsim.engine import names, references
from sqlsim.engine.catalog.registry import Entries, Entry, Reader, view
from sqlsim.engine.schema import DbObject, Module, Table
from sqlsim.tsql.lexer import split_name

_NAME = """referenced_server_name sysname, referenced_database_name sysname, referenced_schema_name sysname,
    referenced_entity_name sysname"""
_CLASS = "referenced_class tinyint=1, referenced_class_desc desc=OBJECT_OR_COLUMN"
_BINDING = "is_caller_dependent bit=0, is_ambiguous bit=0"
_MISSING_OBJECT = (208, 916, 942, 5313)


def _target(reference: references.Reference) -> Entry:
    parts = zip(("entity", "schema", "database", "server"), reversed(reference.name), strict=False)
    written = {f"referenced_{part}_name": name or None for part, name in parts}
    return written | {"referenced_id": reference.item.id if reference.item else None}


def _computed(reader: Reader, table: Table) -> Entries:
    for column in table.columns:
        if column.computed:
            reference = references.of_computed_column(reader.run.session, table, column.computed)
            for used in reference.columns:
                ids = {"referencing_minor_id": column.id, "referenced_minor_id": used.id}
                yield _target(reference) | ids | {"referenced_minor_name": used.name}


def _referencing(reader: Reader, text: object, kind: object) -> DbObject | None:
    """Find the object asked about; any miss, a lack of permission included, is silent."""
    name = (split_name(text) or ()) if isinstance(text, str) else ()
    session, database = reader.run.session, reader.database
    if str(kind).upper() != "OBJECT" or len(name) not in (2, 3) or not name[-2]:
        return None
    if name[2:] and session.server.database(name[0]) is not database:
        return None
    item = names.find(session, name[-2:], database)
    return item if item and reader.rights.on_object("VIEW DEFINITION", item) else None


def _incomplete(module: Module, cause: SqlError) -> SqlError:
    message = (
        f'The dependencies reported for entity "{module.full_name}" might not include references to all '
        "columns. This is either because the entity references an object that does not exist or because of "
        "an error in one or more statements in the entity.  Before rerunning the query, ensure that there "
        "are no errors in the entity and that all objects referenced by the entity exist."
    )
    error = SqlError(2020, message)
    if cause.number in _MISSING_OBJECT:
        return error
    return SqlError(cause.number, cause.message, cause.severity, cause.state, then=error)


def _use(*, starred: bool) -> Entry:
    return {"is_selected": int(not starred), "is_select_all": int(starred)}


@view(
    "dm_sql_referenced_entities",
    f"""referencing_minor_id int=0, {_NAME}, referenced_minor_name sysname, referenced_id int,
    referenced_minor_id int=0, {_CLASS}, {_BINDING}, is_selected bit=0@11, is_updated bit=0@11,
    is_select_all bit=0@11, is_all_columns_found bit=1@11, is_insert_all bit=0@13, is_incomplete bit=0@13""",
    parameters=2,
)
def _referenced_entities(reader: Reader, text: object, kind: object) -> Entries:
    item, run = _referencing(reader, text, kind), reader.run
    if isinstance(item, Table):
        yield from _computed(reader, item)
    if not isinstance(item, Module):
        return
    found, failure = references.of_module(run.session, item)
    if failure:
        run.late_error = run.late_error or _incomplete(item, failure)
    all_exist = all(reference.item for reference in found)
    for reference in found:
        entry, starred = _target(reference), reference.usage.starred
        if failure:
            entry |= {"is_all_columns_found": 0, "is_incomplete": int(all_exist or not reference.item)}
        yield entry | _use(starred=bool(starred))
        for column in reference.columns:
            minor = {"referenced_minor_name": column.name, "referenced_minor_id": column.id}
            yield entry | minor | _use(starred=column.id in starred)


def _dependencies_of(reader: Reader, item: DbObject) -> Entries:
    bound = {"is_schema_bound_reference": 1}
    if isinstance(item, Table):
        for entry in _computed(reader, item):
            del entry["referenced_minor_name"]
            yield entry | bound
    elif isinstance(item, Module):
        for reference in references.of_module(reader.run.session, item)[0]:
            entry = _target(reference) | (bound if item.schema_bound else {})
            if reference.item and reference.item.database is not item.database:
                entry["referenced_id"] = None
            yield entry
            if item.schema_bound:
                yield from (entry | {"referenced_minor_id": column.id} for column in reference.columns)


@view(
    "sql_expression_dependencies",
    f"""referencing_id int, referencing_minor_id int=0, referencing_class tinyint=1,
    referencing_class_desc desc=OBJECT_OR_COLUMN, is_schema_bound_reference bit=0, {_CLASS}, {_NAME},
    referenced_id int, referenced_minor_id int=0, {_BINDING}""",
)
def _expression_dependencies(reader: Reader) -> Entries:
    # Unlike other catalog views, this one is not granted to public.
    if not reader.rights.in_database("SELECT"):
        message = (
            "The SELECT permission was denied on the object 'sql_expression_dependencies', database "
            "'mssqlsystemresource', schema 'sys'."
        )
        raise SqlError(229, message, 14, 5)
    if reader.rights.in_database("VIEW DEFINITION"):
        for item in filter(reader.rights.sees, list(reader.database.by_id.values())):
            yield from (entry | {"referencing_id": item.id} for entry in _dependencies_of(reader, item))
