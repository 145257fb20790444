/* The layout is { target, object_id, filter, soft_delete, hidden_rows, fold, excluded: { name: id }, kept:
 * [name], key: [column], fields: [field] }, where a column is { column, id, source } and a field adds { name,
 * part, type, lossy, mark, aside } to that. */
#include "common/text.h"
#include "model/key_fold.h"
#include "target/mysql/ddl.h"
#include "target/mysql/naming.h"
#include "target/schema/diff.h"

#include <glib/gi18n.h>
#include <string.h>

static json_t *column_json(const Column *column)
{
    if (!column)
        return json_object();
    g_autofree char *source = column_declaration(column);
    return json_pack("{s:o, s:i, s:s}", "column", text_to_json(column->name), "id", column->id, "source",
                     source);
}

static const char *column_mark(const SchemaDiff *diff, const Field *field)
{
    const TargetColumn *column = diff->target ? target_table_column(diff->target, field->name) : NULL;
    return column && column->comment && g_str_has_prefix(column->comment, COLUMN_MARK) ? column->comment
                                                                                       : NULL;
}

static json_t *field_json(const SchemaDiff *diff, const Field *field)
{
    json_t *json = column_json(field->column);
    g_autofree char *type = target_type_name(&field->to), *aside = diff_name_aside(diff, field->name);
    json_object_update_new(json, json_pack("{s:s, s:s, s:s, s:b, s:s*, s:s}", "name", field->name, "part",
                                           part_suffix(field->part), "type", type, "lossy", field->lossy,
                                           "mark", column_mark(diff, field), "aside", aside));
    return json;
}

json_t *diff_layout(const SchemaDiff *diff)
{
    const Mapping *mapping = diff->mapping;
    json_t *key = json_array(), *fields = json_array();
    for (guint i = 0; i < mapping->key->len; i++)
        json_array_append_new(key, column_json(mapping->key->pdata[i]));
    for (guint i = 0; i < mapping->fields->len; i++)
        json_array_append_new(fields, field_json(diff, mapping_field(mapping, i)));
    return json_pack("{s:s, s:I, s:o, s:o, s:i, s:o, s:o}", "target", mapping->target, "object_id",
                     (json_int_t)mapping->table->object_id, "filter", text_to_json(mapping->filter),
                     "soft_delete", text_to_json(mapping->soft_delete), "fold", FOLD_VERSION, "key", key,
                     "fields", fields);
}

const char *saved_text(const json_t *saved, const char *key)
{
    const char *text = member_text(saved, key);
    return text ? text : "";
}

/* An id tells a renamed column from a new one, but only within one table. */
bool diff_is_saved_column(const SchemaDiff *diff, const json_t *saved, const Column *column)
{
    const Table *table = diff->mapping->table;
    if (!column)
        return !member_text(saved, "column");
    if (table->is_view || member_int(diff->earlier, "object_id", 0) != table->object_id)
        return names_equal(saved_text(saved, "column"), column->name) &&
               table_find_column(table, saved_text(saved, "column")) == column;
    return member_int(saved, "id", -1) == column->id;
}

static bool has_column_id(const Table *table, int64_t id)
{
    for (guint i = 0; i < table->columns->len; i++)
        if (((const Column *)table->columns->pdata[i])->id == id)
            return true;
    return false;
}

json_t *layout_exclusions(const json_t *layout, const Table *table, GStrv names, GPtrArray *present)
{
    bool same_ids = !table->is_view && member_int(layout, "object_id", 0) == table->object_id;
    json_t *ids = json_object();
    for (; names && *names; names++) {
        const Column *column = table_find_column(table, *names);
        int64_t id = column ? column->id : member_int(json_object_get(layout, "excluded"), *names, 0);
        json_object_set_new(ids, *names, json_integer(id));
        if (column || !id || !same_ids || has_column_id(table, id))
            g_ptr_array_add(present, *names);
    }
    return ids;
}

bool diff_is_saved_field(const SchemaDiff *diff, const json_t *saved, const Field *field)
{
    return diff_is_saved_column(diff, saved, field->column) &&
           strcmp(saved_text(saved, "part"), part_suffix(field->part)) == 0;
}

/* Once a fix has moved a column aside, another of the same name is a new one. */
static bool was_put_aside(const SchemaDiff *diff, const json_t *saved)
{
    return target_table_column(diff->target, saved_text(saved, "aside"));
}

const json_t *diff_saved_field(const SchemaDiff *diff, const Field *field)
{
    size_t i;
    const json_t *saved;
    json_array_foreach(json_object_get(diff->layout, "fields"), i, saved)
        if (diff_is_saved_field(diff, saved, field))
            return names_equal(saved_text(saved, "name"), field->name) && !was_put_aside(diff, saved) ? saved
                                                                                                      : NULL;
    return NULL;
}

static const Field *present_field(const SchemaDiff *diff, const json_t *saved)
{
    for (guint i = 0; i < diff->mapping->fields->len; i++)
        if (diff_is_saved_field(diff, saved, mapping_field(diff->mapping, i)))
            return mapping_field(diff->mapping, i);
    return NULL;
}

static bool source_has_column(const SchemaDiff *diff, const json_t *saved)
{
    const GPtrArray *columns = diff->mapping->table->columns;
    for (guint i = 0; i < columns->len; i++)
        if (diff_is_saved_column(diff, saved, columns->pdata[i]))
            return true;
    return false;
}

bool diff_same_target(const SchemaDiff *diff)
{
    return strcmp(saved_text(diff->earlier, "target"), diff->mapping->target) == 0;
}

json_t *diff_kept(const SchemaDiff *diff)
{
    json_t *kept = json_array(), *saved;
    if (!diff->target || !diff_same_target(diff))
        return kept;
    size_t i;
    json_array_foreach(json_object_get(diff->earlier, "kept"), i, saved)
        if (json_is_string(saved) && target_table_column(diff->target, json_string_value(saved)))
            json_array_append_new(kept, json_copy(saved));
    json_array_foreach(json_object_get(diff->earlier, "fields"), i, saved) {
        const char *name = saved_text(saved, was_put_aside(diff, saved) ? "aside" : "name");
        if (member_text(saved, "column") && !source_has_column(diff, saved) &&
            target_table_column(diff->target, name) && !mapping_field_named(diff->mapping, name))
            json_array_append_new(kept, json_string(name));
    }
    return kept;
}

static bool source_type_changed(const json_t *saved, const Column *column)
{
    g_autofree char *source = column_declaration(column);
    return strcmp(saved_text(saved, "source"), source) != 0;
}

static SourceType saved_source_type(const json_t *saved)
{
    g_autoptr(Column) column = column_parse("", saved_text(saved, "source"));
    return column ? source_type(column) : (SourceType){ .family = FAMILY_UNKNOWN };
}

static void report_new_copy(SchemaDiff *diff, Finding *fault)
{
    finding_advice(fault,
                   _("Copy the table again. That compares every row with the source, and drops no column."));
    diff_report(diff, STOPS, finding_fix_by_mirror(fault, diff->mapping->entity), NULL);
}

static bool key_changed(const SchemaDiff *diff)
{
    const GPtrArray *key = diff->mapping->key;
    const json_t *saved = json_object_get(diff->layout, "key");
    if (json_array_size(saved) != key->len)
        return true;
    for (guint i = 0; i < key->len; i++)
        if (!diff_is_saved_column(diff, json_array_get(saved, i), key->pdata[i]) ||
            source_type_changed(json_array_get(saved, i), key->pdata[i]))
            return true;

    /* A key column cannot be moved aside to make way for another. */
    size_t i;
    const json_t *entry;
    json_array_foreach(json_object_get(diff->layout, "fields"), i, entry) {
        const Field *field = present_field(diff, entry);
        const char *name = saved_text(entry, "name");
        if (field && field->of_key && !names_equal(name, field->name) &&
            target_table_column(diff->target, name) && target_table_column(diff->target, field->name))
            return true;
    }
    return false;
}

static bool is_value(const json_t *saved)
{
    return !*saved_text(saved, "part");
}

static void diff_narrowing(SchemaDiff *diff, const json_t *saved)
{
    const Field *field = present_field(diff, saved);
    if (!field || !is_value(saved))
        return;
    SourceType old = saved_source_type(saved);
    if (!source_type_holds(&field->from, &old)) {
        g_autofree char *source = column_declaration(field->column);
        report_new_copy(diff, finding_new(FINDING_COLUMN_NARROWED,
                                          _("The column %s of %s changed from %s to %s, which may have "
                                            "changed its values without Change Tracking recording it."),
                                          field->column->name, diff->mapping->entity,
                                          saved_text(saved, "source"), source));
    }
}

static Finding *explain_leftover(const SchemaDiff *diff, const json_t *saved, const Field *field)
{
    const char *column = saved_text(saved, "column"), *name = saved_text(saved, "name");
    const char *entity = diff->mapping->entity;
    if (field && strcmp(column, field->column->name) != 0)
        return finding_new(FINDING_COLUMN_RENAMED, _("The column %s of %s was renamed to %s."), column,
                           entity, field->column->name);
    if (field)
        return finding_new(FINDING_COLUMN_RENAMED, _("The column %s of %s now goes to %s instead of %s."),
                           column, entity, field->name, name);
    if (!source_has_column(diff, saved))
        return finding_new(FINDING_COLUMN_DROPPED, _("The column %s was dropped from %s."), column, entity);
    return finding_new(FINDING_COLUMN_LEFT_OUT,
                       _("The target's column %s is no longer mapped, so its values would go stale."), name);
}

/* A target column that holds what the mapping no longer writes there. */
static void diff_leftover(SchemaDiff *diff, const json_t *saved)
{
    const Field *field = present_field(diff, saved);
    const TargetColumn *old = target_table_column(diff->target, saved_text(saved, "name"));
    if (!member_text(saved, "column") || !old || was_put_aside(diff, saved) ||
        diff_is_excluded(diff, saved) || (field && names_equal(field->name, old->name)))
        return;

    bool follows =
        field && (!target_table_column(diff->target, field->name) || diff_drops(diff, field->name));
    char *clause = follows ? ddl_rename_column(old->name, field->name)
                           : ddl_change_column(old, saved_text(saved, "aside"), NULL, true);
    if (!is_value(saved) && diff->stop.count) {
        diff_add_clause(diff, STOPS, clause);
        return;
    }
    Finding *fault = explain_leftover(diff, saved, field);
    if (follows)
        finding_advice(fault, _("Rename the target's column too. Queries that use the old name will fail."));
    else
        finding_advice(fault, _("Keep the old values under another name. Drop that column when they are no "
                                "longer needed."));
    diff_report(diff, STOPS, fault, clause);
}

static Finding *explain_new_target(const SchemaDiff *diff)
{
    const Mapping *mapping = diff->mapping;
    const char *old = saved_text(diff->layout, "target");
    if (diff_wrote_excluded(diff))
        return finding_new(
            FINDING_TARGET_RENAMED,
            _("%s now goes to the table %s instead of %s. The old table still holds the columns "
              "that are excluded now, so drop it when the copy is done."),
            mapping->entity, mapping->target, old);
    return finding_new(FINDING_TARGET_RENAMED, _("%s now goes to the table %s instead of %s."),
                       mapping->entity, mapping->target, old);
}

void diff_changes(SchemaDiff *diff)
{
    const Mapping *mapping = diff->mapping;
    if (!diff_same_target(diff)) {
        report_new_copy(diff, explain_new_target(diff));
        return;
    }
    if (!diff->target)
        return;
    if (key_changed(diff)) {
        report_new_copy(diff,
                        finding_new(FINDING_KEY_CHANGED, _("The key of %s has changed."), mapping->entity));
        return;
    }

    /* Leftovers come first: a new copy forgets the layout, and with it which columns they are. */
    size_t i;
    const json_t *saved, *fields = json_object_get(diff->layout, "fields");
    json_array_foreach(fields, i, saved)
        diff_leftover(diff, saved);
    if (diff->stop.count)
        return;
    json_array_foreach(fields, i, saved)
        diff_narrowing(diff, saved);
}

/* Whether widening the source's column changed the values that it holds, or how they are spelled. */
static bool widening_rewrote(const json_t *saved, const Field *field)
{
    if (!field->column || !source_type_changed(saved, field->column))
        return false;
    SourceType old = saved_source_type(saved);
    g_autoptr(Column) column = column_parse("", saved_text(saved, "source"));
    switch (field->from.family) {
    case FAMILY_INTEGER:
        return false;
    case FAMILY_DECIMAL:
    case FAMILY_FLOAT:
        return field->kind == CELL_TEXT;
    case FAMILY_TEXT:
    case FAMILY_BINARY:
        /* Another encoding also mends rows that were read while the column changed. */
        return field->from.padded || field->from.opaque != old.opaque || field->from.wide != old.wide ||
               (!old.wide && g_strcmp0(column ? column->collation : NULL, field->column->collation) != 0);
    default:
        return true;
    }
}

static TargetKind spelling_of(const TargetType *type)
{
    return type->kind == TO_TEXT ? TO_VARCHAR : type->kind == TO_BLOB ? TO_VARBINARY : type->kind;
}

void diff_rewrites(const SchemaDiff *diff, SchemaPlan *plan)
{
    const Mapping *mapping = diff->mapping;
    plan->remirror = g_strcmp0(member_text(diff->layout, "filter"), mapping->filter) != 0 ||
                     g_strcmp0(member_text(diff->layout, "soft_delete"), mapping->soft_delete) != 0;
    plan->backfill = mapping->fold_field >= 0 && member_int(diff->layout, "fold", 0) != FOLD_VERSION;
    for (guint i = 0; i < mapping->fields->len; i++) {
        const Field *field = mapping_field(mapping, i);
        const json_t *saved = diff_saved_field(diff, field);
        TargetType old = target_type_parse(saved_text(saved, "type"));
        bool retyped = !target_type_same(&old, &field->to);
        bool respelled = spelling_of(&old) != spelling_of(&field->to) || old.scale != field->to.scale;
        plan->backfill |= !saved || widening_rewrote(saved, field) ||
                          spelling_of(&old) != spelling_of(&field->to) ||
                          member_flag(saved, "lossy") != field->lossy || (retyped && field->lossy) ||
                          (respelled && field->of_key) ||
                          g_strcmp0(member_text(saved, "mark"), column_mark(diff, field)) != 0;
        /* The rows' keys may no longer be the ones that a back-fill would look for. */
        plan->remirror |= saved && field->of_key && respelled;
    }
}
