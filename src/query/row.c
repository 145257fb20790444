/* The inquiries about one entity: a row on both sides, and the pending changes. */
#include "query/query.h"

#include "common/text.h"
#include "compare/digest.h"
#include "model/key.h"
#include "query/entity_lookup.h"
#include "source/sqlserver/ct/changed_keys.h"
#include "source/sqlserver/ct/changes.h"
#include "source/sqlserver/ct/validate.h"
#include "source/sqlserver/table_checks.h"
#include "source/sqlserver/table_reader.h"
#include "target/mysql/reader.h"

#include <glib/gi18n.h>

enum { SHOWN_BYTES = 2000, DEFAULT_CHANGES = 200 };

typedef json_t *(*Question)(const EntityLookup *lookup, const FoundEntity *subject, const json_t *command,
                            Finding **why);

static json_t *ask(const Config *config, const Request *request, Question question, Finding **why)
{
    g_autoptr(EntityLookup) lookup = lookup_open(config, request, why);
    if (!lookup)
        return NULL;
    if (lookup->entities->len != 1) {
        fail(why, finding_new(FINDING_USAGE, _("Name exactly one entity.")));
        return NULL;
    }
    g_auto(FoundEntity) subject = { 0 };
    return lookup_entity(lookup, 0, &subject, why) ? question(lookup, &subject, request->command, why) : NULL;
}

static void answer(const Config *config, Request *request, Question question)
{
    Finding *why = NULL;
    json_t *result = ask(config, request, question, &why);
    if (result)
        request_succeed(request, result);
    else
        request_fail(request, why);
}

static json_t *cell_to_json(const Field *field, Cell cell)
{
    if (!cell.data)
        return json_null();
    bool bytes = field->kind == CELL_BYTES;
    g_autoptr(GString) text = g_string_new(bytes ? "0x" : "");
    size_t shown = MIN(cell.length, SHOWN_BYTES);
    while (!bytes && shown > 0 && shown < cell.length &&
           (cell.data[shown] & 0xC0) == 0x80) /* mid-character */
        shown--;
    for (size_t i = 0; i < shown; i++) {
        if (bytes)
            g_string_append_printf(text, "%02X", (unsigned char)cell.data[i]);
        else if (cell.data[i])
            g_string_append_c(text, cell.data[i]);
        else
            g_string_append(text, "\\0");
    }
    if (shown < cell.length)
        g_string_append(text, "...");
    return text_to_json(text->str);
}

static json_t *fields_to_json(const Mapping *mapping, const Rows *source, const Rows *target)
{
    json_t *fields = json_array();
    for (size_t i = 0; i < mapping->fields->len; i++) {
        const Field *field = mapping_field(mapping, i);
        if (!field->column)
            continue;
        Cell none = { NULL, 0 };
        Cell ours = rows_count(source) ? rows_cell(source, 0, i) : none;
        Cell theirs = rows_count(target) ? rows_cell(target, 0, i) : none;
        json_array_append_new(fields,
                              json_pack("{so so so sb}", "name", text_to_json(field->name), "source",
                                        cell_to_json(field, ours), "target", cell_to_json(field, theirs),
                                        "differs", digest_cell(field, ours) != digest_cell(field, theirs)));
    }
    return fields;
}

/* The net change since the position, or else what the source still remembers of earlier ones. */
static json_t *last_change(Source *source, const FoundEntity *subject, const Rows *key, Finding **why)
{
    const Mapping *mapping = subject->plan->mapping;
    CtTableStatus mark;
    if (mapping->logical_key || !mapping->table->tracked || !mapping->table->can_view_changes)
        return json_null();
    if (!source_read_mark(source, mapping->table->object_id, &mark, why))
        return NULL;
    int64_t position = subject->record->position.version;
    const int64_t versions[] = { MAX(position, mark.min_valid_version), mark.min_valid_version };
    for (size_t i = 0; i < G_N_ELEMENTS(versions); i++) {
        g_autoptr(json_t) changes = source_list_changes(source, mapping, versions[i], key, 1, why);
        if (!changes)
            return NULL;
        json_t *change = json_array_get(changes, 0);
        if (!change)
            continue;
        json_object_set_new(change, "pending", json_boolean(member_int(change, "version", 0) > position));
        return json_incref(change);
    }
    return json_null();
}

static bool parse_key(const Mapping *mapping, const json_t *command, Rows *key, Finding **why)
{
    const json_t *typed = json_object_get(command, "key");
    g_autofree const char **values = g_new0(const char *, json_array_size(typed) + 1);
    for (size_t i = 0; i < json_array_size(typed); i++)
        values[i] = json_string_value(json_array_get(typed, i));
    return key_parse(mapping, values, key, why);
}

static json_t *show_row(const EntityLookup *lookup, const FoundEntity *subject, const json_t *command,
                        Finding **why)
{
    const Mapping *mapping = subject->plan->mapping;
    g_autoptr(Rows) typed = rows_new(mapping->fields->len);
    g_autoptr(Rows) source = rows_new(mapping->fields->len);
    g_autoptr(Rows) target = rows_new(mapping->fields->len);
    if (!parse_key(mapping, command, typed, why) ||
        !source_read_keys(lookup->source, mapping, typed, reader_collect, source, why))
        return NULL;
    /* The target knows only the exact spelling, which the operator need not have typed. */
    const Rows *key = rows_count(source) ? source : typed;
    g_autoptr(ColumnMap) map = column_map_new(mapping, subject->table);
    if (!reader_fetch(lookup->target, map, READ_ROWS, key, reader_collect, target, why))
        return NULL;
    json_t *change = last_change(lookup->source, subject, key, why);
    if (!change)
        return NULL;
    g_autofree char *shown = key_text(mapping, key, 0);
    return json_pack("{so so sb sb so so}", "entity", text_to_json(mapping->entity), "key",
                     text_to_json(shown), "in_source", rows_count(source) > 0, "in_target",
                     rows_count(target) > 0, "change", change, "fields",
                     fields_to_json(mapping, source, target));
}

void query_row(const Config *config, Request *request)
{
    answer(config, request, show_row);
}

/* The list of an expired position would look complete without being so. */
static bool prove_pending(const EntityLookup *lookup, const FoundEntity *subject, Finding **why)
{
    const Mapping *mapping = subject->plan->mapping;
    if (mapping->logical_key)
        return fail(why, finding_new(FINDING_USAGE,
                                     _("%s is refreshed by comparison, so it has no list of changes."),
                                     mapping->entity));
    FeedHead clock;
    CtTableStatus mark;
    if (!source_read_clock(lookup->source, &clock, why) ||
        !source_read_mark(lookup->source, mapping->table->object_id, &mark, why))
        return false;
    Finding *obstacle = check_table_changes(lookup->source, lookup->config, mapping->table, &clock);
    if (!obstacle)
        obstacle = check_position(mapping->entity, &subject->record->position, &mark, &clock);
    return !obstacle || fail(why, obstacle);
}

static json_t *show_changes(const EntityLookup *lookup, const FoundEntity *subject, const json_t *command,
                            Finding **why)
{
    const Mapping *mapping = subject->plan->mapping;
    int64_t since = subject->record->position.version, limit = member_int(command, "limit", DEFAULT_CHANGES);
    if (limit < 1 || limit > MOST_CHANGES) {
        fail(why, finding_new(FINDING_USAGE, _("The limit must be between 1 and %d."), MOST_CHANGES));
        return NULL;
    }
    if (!prove_pending(lookup, subject, why))
        return NULL;
    g_autoptr(json_t) changes = source_list_changes(lookup->source, mapping, since, NULL, limit, why);
    int64_t total = (int64_t)json_array_size(changes);
    if (!changes || (total == limit && !source_count_changes(lookup->source, mapping, since, &total, why)))
        return NULL;
    return json_pack("{so sI sI sO}", "entity", text_to_json(mapping->entity), "since", (json_int_t)since,
                     "total", (json_int_t)total, "changes", changes);
}

void query_changes(const Config *config, Request *request)
{
    answer(config, request, show_changes);
}
