#include "state/record.h"

#include "common/text.h"

static const char *const work_names[] = { "none", "empty", "copy", "mirror", "index", "catch-up", NULL };
static const char *const doubt_names[] = { "none",           "leftovers",    "loaded",
                                           "target-changed", "source-reset", NULL };

EntityRecord *record_new(const char *entity)
{
    EntityRecord *record = g_new0(EntityRecord, 1);
    record->entity = g_strdup(entity);
    record->position.version = record->position.begin_version = NO_VERSION;
    return record;
}

static GBytes *share(GBytes *bytes)
{
    return bytes ? g_bytes_ref(bytes) : NULL;
}

EntityRecord *record_copy(const EntityRecord *record)
{
    EntityRecord *copy = g_memdup2(record, sizeof *record);
    copy->entity = g_strdup(record->entity);
    copy->target = g_strdup(record->target);
    copy->stamp = g_strdup(record->stamp);
    copy->error = finding_copy(record->error);
    copy->start = json_incref(record->start);
    copy->layout = json_incref(record->layout);
    copy->witness = share(record->witness);
    copy->copied_to = share(record->copied_to);
    return copy;
}

void record_free(EntityRecord *record)
{
    if (!record)
        return;
    g_free(record->entity);
    g_free(record->target);
    g_free(record->stamp);
    finding_free(record->error);
    json_decref(record->start);
    json_decref(record->layout);
    g_bytes_unref(record->witness);
    g_bytes_unref(record->copied_to);
    g_free(record);
}

const char *record_state(const EntityRecord *record)
{
    if (record->held)
        return "hold";
    if (record->error)
        return "error";
    return record->work != STAGE_LIVE || record->start || !record->layout ? "copying" : "active";
}

GBytes *record_witness(const EntityRecord *record)
{
    return record->position.version == record->position.begin_version ? record->witness : NULL;
}

void record_set_copied(EntityRecord *record, GBytes *key, int64_t rows)
{
    GBytes *previous = record->copied_to;
    record->copied_to = share(key);
    g_bytes_unref(previous);
    record->copied_rows = rows;
}

void record_plan_refill(EntityRecord *record)
{
    record->work = STAGE_MIRRORING;
    record->refilling = true;
    record_set_copied(record, NULL, 0);
}

void record_set_error(EntityRecord *record, const Finding *error)
{
    Finding *previous = record->error;
    record->error = finding_copy(error);
    finding_free(previous);
    record->halted = false;
}

void record_set_start(EntityRecord *record, json_t *command)
{
    json_decref(record->start);
    record->start = command;
}

EntityRecord *records_find(const GPtrArray *records, const char *entity)
{
    for (size_t i = 0; i < records->len; i++)
        if (g_str_equal(((EntityRecord *)records->pdata[i])->entity, entity))
            return records->pdata[i];

    g_autofree char *wanted = g_utf8_casefold(entity, -1);
    EntityRecord *found = NULL;
    for (size_t i = 0; i < records->len; i++) {
        g_autofree char *name = g_utf8_casefold(((EntityRecord *)records->pdata[i])->entity, -1);
        if (!g_str_equal(name, wanted))
            continue;
        if (found)
            return NULL;
        found = records->pdata[i];
    }
    return found;
}

char *record_write_details(const EntityRecord *record)
{
    GBytes *key = record_witness(record);
    g_autofree char *witness =
        key ? g_base64_encode(g_bytes_get_data(key, NULL), g_bytes_get_size(key)) : NULL;
    const Checkpoint *position = &record->position;
    g_autoptr(json_t) details = json_pack(
        "{sb sO? so? sb sI sI ss ss? sI sI ss? sO? ss sb sb sb sb sI sI sI ss}", "held", record->held,
        "start", record->start, "error", record->error ? finding_to_json(record->error) : NULL, "halted",
        record->halted, "object_id", (json_int_t)position->object_id, "begin_version",
        (json_int_t)position->begin_version, "history", position->history.text, "witness", witness,
        "modified", (json_int_t)record->modified, "filled_partitions", (json_int_t)record->filled_partitions,
        "stamp", record->stamp, "layout", record->layout, "work", work_names[record->work], "merging",
        record->merging, "refilling", record->refilling, "consented", record->consented, "partial",
        record->partial, "leftovers", (json_int_t)record->leftovers, "differences",
        (json_int_t)record->differences, "verified_at", (json_int_t)record->verified_at, "doubt",
        doubt_names[record->doubt]);
    return json_dumps(details, JSON_COMPACT);
}

static json_t *member_document(const json_t *details, const char *key)
{
    json_t *member = json_object_get(details, key);
    return json_is_null(member) ? NULL : json_incref(member);
}

bool record_read_details(EntityRecord *record, const char *text)
{
    g_autoptr(json_t) details = json_loads(text, 0, NULL);
    int work = text_choice(work_names, member_text(details, "work"), -1);
    int doubt = text_choice(doubt_names, member_text(details, "doubt"), -1);
    const char *history = member_text(details, "history"), *witness = member_text(details, "witness");
    if (work < 0 || doubt < 0 || !history)
        return false;

    record->held = member_flag(details, "held");
    record->start = member_document(details, "start");
    record->error = finding_from_json(json_object_get(details, "error"));
    record->halted = record->error && member_flag(details, "halted");
    record->position.object_id = member_int(details, "object_id", 0);
    record->position.begin_version = member_int(details, "begin_version", NO_VERSION);
    g_strlcpy(record->position.history.text, history, sizeof record->position.history.text);
    if (witness) {
        gsize length;
        guchar *key = g_base64_decode(witness, &length);
        record->witness = g_bytes_new_take(key, length);
    }
    record->modified = member_int(details, "modified", 0);
    record->filled_partitions = member_int(details, "filled_partitions", 0);
    record->stamp = g_strdup(member_text(details, "stamp"));
    record->layout = member_document(details, "layout");
    record->work = work;
    record->merging = member_flag(details, "merging");
    record->refilling = member_flag(details, "refilling");
    record->consented = member_flag(details, "consented");
    record->partial = member_flag(details, "partial");
    record->leftovers = member_int(details, "leftovers", 0);
    record->differences = member_int(details, "differences", 0);
    record->verified_at = member_int(details, "verified_at", 0);
    record->doubt = doubt;
    return true;
}
