#include "ui/wizard/table_preview.h"

#include "checks/pipeline.h"
#include "source/sqlserver/catalog.h"
#include "source/sqlserver/table_reader.h"
#include "target/mysql/ddl.h"
#include "target/mysql/naming.h"
#include "target/mysql/state.h"

#include <glib/gi18n.h>

enum { SAMPLE_ROWS = 5, ASSUMED_VERSION = 80400 };

static void preview_free(TablePreview *preview)
{
    entity_config_free(preview->entity);
    table_unref(preview->table);
    g_free(preview->target_name);
    target_table_unref(preview->existing);
    g_free(preview->server.database);
    json_decref(preview->layout);
    finding_free(preview->clash);
    schema_plan_free(preview->plan);
    mapping_unref(preview->sample_mapping);
    rows_free(preview->sample);
    g_free(preview);
}

void preview_plan(TablePreview *preview)
{
    schema_plan_free(preview->plan);
    preview->plan = preview->table ? schema_plan(preview->entity, preview->table, preview->existing,
                                                 &preview->server, preview->layout)
                                   : NULL;
}

const Finding *preview_problem(const TablePreview *preview)
{
    if (preview->clash || !preview->plan)
        return preview->clash;
    return preview->plan->stop ? preview->plan->stop : preview->plan->advice;
}

char *preview_create_table(const TablePreview *preview)
{
    return preview->plan && preview->plan->mapping && !preview->existing
               ? ddl_create_table(preview->plan->mapping, preview->server.database, &preview->server.flavor)
               : NULL;
}

static char *target_name(const EntityConfig *entity, const Table *table)
{
    if (entity->target)
        return g_strdup(entity->target);
    return table ? mapping_default_target(table->schema, table->name)
                 : mapping_default_target(entity->schema, entity->table);
}

static bool ask_target(Target *target, const Config *config, GPtrArray *previews, Finding **why)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (guint i = 0; i < previews->len; i++)
        g_ptr_array_add(names, ((TablePreview *)previews->pdata[i])->target_name);
    g_autoptr(GPtrArray) tables =
        target_describe_tables(target, (const char *const *)names->pdata, names->len, why);
    const char *pipeline = config->name ? config->name : "";
    g_autoptr(GPtrArray) records = tables ? state_load(target, pipeline, why) : NULL;
    for (guint i = 0; records && i < previews->len; i++) {
        TablePreview *preview = previews->pdata[i];
        const EntityRecord *record = records_find(records, preview->entity->name);
        preview->target_asked = true;
        preview->server.flavor = target_info(target)->flavor;
        preview->layout = record && record->target ? json_incref(record->layout) : NULL;
        preview->existing = tables->pdata[i] ? target_table_ref(tables->pdata[i]) : NULL;
        if (preview->existing && !preview->layout &&
            !state_find_claim(target, pipeline, preview->entity->name, preview->target_name, &preview->clash,
                              why))
            return false;
    }
    return records;
}

static void find_clashes(const Config *config, GPtrArray *previews)
{
    g_autoptr(GHashTable) writers = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = config->entities->len; i-- > 0;) {
        const EntityConfig *entity = config->entities->pdata[i];
        g_autofree char *name = target_name(entity, NULL);
        g_hash_table_insert(writers, name_folded(name), entity->name);
    }
    for (guint i = 0; i < previews->len; i++) {
        TablePreview *preview = previews->pdata[i];
        g_autofree char *folded = name_folded(preview->target_name);
        const char *writer = g_hash_table_lookup(writers, folded);
        if (writer && !preview->clash && !g_str_equal(writer, preview->entity->name))
            preview->clash =
                finding_advice(finding_new(FINDING_TARGET_CLAIMED, _("%s writes to the table %s too."),
                                           writer, preview->target_name),
                               _("Give one of them another target table."));
    }
}

/* A side that cannot sign in yet leaves its part unknown. */
static GPtrArray *pair(const Draft *draft, Source *source, const GPtrArray *entities, Cancel *cancel,
                       Finding **why)
{
    g_autoptr(GPtrArray) tables = source ? source_describe_tables(source, entities, why) : NULL;
    if (source && !tables)
        return NULL;
    g_autoptr(GPtrArray) previews = g_ptr_array_new_with_free_func((GDestroyNotify)preview_free);
    for (guint i = 0; i < entities->len; i++) {
        TablePreview *preview = g_new0(TablePreview, 1);
        preview->entity = entity_config_copy(entities->pdata[i]);
        preview->table = tables && tables->pdata[i] ? table_ref(tables->pdata[i]) : NULL;
        preview->target_name = target_name(preview->entity, preview->table);
        preview->server.flavor.version = ASSUMED_VERSION;
        preview->server.database = g_strdup(draft->config->target.database);
        g_ptr_array_add(previews, preview);
    }
    g_autoptr(Target) target = draft_own_target(draft, cancel, NULL);
    if (target && !ask_target(target, draft->config, previews, why))
        return NULL;
    find_clashes(draft->config, previews);
    for (guint i = 0; i < previews->len; i++)
        preview_plan(previews->pdata[i]);
    return g_steal_pointer(&previews);
}

void preview_all(Task *task, Job *job)
{
    g_autoptr(Source) source = NULL;
    if (!draft_open_source(&task->draft, job_cancellation(job), &source, &task->failure))
        return;
    g_autoptr(GPtrArray) entities = pipeline_entities(source, task->draft.config, &task->failure);
    if (entities)
        task->result = pair(&task->draft, source, entities, job_cancellation(job), &task->failure);
}

static bool keep_first_batch(Rows *batch, void *data, Finding **why G_GNUC_UNUSED)
{
    TablePreview *preview = data;
    if (preview->sample)
        rows_free(batch);
    else
        preview->sample = batch;
    return true;
}

/* In the proposed types, which lose nothing, and without the columns that are left out. */
static void read_sample(Source *source, TablePreview *preview)
{
    g_autoptr(EntityConfig) plain = entity_config_copy(preview->entity);
    g_ptr_array_set_size(plain->columns, 0);
    preview->sample_mapping = mapping_new(preview->table, plain, &preview->server.flavor, NULL);
    /* A logical key or a filter could make the server scan the table. */
    if (preview->sample_mapping && !plain->key && !plain->filter)
        source_read_range(source, preview->sample_mapping, &(KeyRange){ .limit = SAMPLE_ROWS },
                          keep_first_batch, preview, NULL);
}

void preview_one(Task *task, Job *job)
{
    g_autoptr(Source) source = NULL;
    if (draft_open_source(&task->draft, job_cancellation(job), &source, &task->failure))
        task->result = pair(&task->draft, source, task->input, job_cancellation(job), &task->failure);
    TablePreview *preview = task->result ? task->result->pdata[0] : NULL;
    if (preview && preview->table)
        read_sample(source, preview);
}
