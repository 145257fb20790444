#include "ui/wizard/pairing.h"

#include "checks/pipeline.h"
#include "model/naming.h"
#include "source/catalog.h"
#include "source/reading.h"
#include "target/ddl.h"
#include "target/state.h"

#include <glib/gi18n.h>

enum { SAMPLE_ROWS = 5, ASSUMED_VERSION = 80400 };

static void pairing_free(Pairing *pairing)
{
    entity_config_free(pairing->entity);
    table_unref(pairing->table);
    g_free(pairing->target_name);
    target_table_unref(pairing->existing);
    g_free(pairing->server.database);
    json_decref(pairing->layout);
    finding_free(pairing->clash);
    schema_plan_free(pairing->plan);
    mapping_unref(pairing->sample_mapping);
    rows_free(pairing->sample);
    g_free(pairing);
}

void pairing_plan(Pairing *pairing)
{
    schema_plan_free(pairing->plan);
    pairing->plan = pairing->table ? schema_plan(pairing->entity, pairing->table, pairing->existing,
                                                 &pairing->server, pairing->layout)
                                   : NULL;
}

const Finding *pairing_problem(const Pairing *pairing)
{
    if (pairing->clash || !pairing->plan)
        return pairing->clash;
    return pairing->plan->stop ? pairing->plan->stop : pairing->plan->advice;
}

char *pairing_create_table(const Pairing *pairing)
{
    return pairing->plan && pairing->plan->mapping && !pairing->existing
               ? ddl_create_table(pairing->plan->mapping, pairing->server.database, &pairing->server.flavor)
               : NULL;
}

static char *target_name(const EntityConfig *entity, const Table *table)
{
    if (entity->target)
        return g_strdup(entity->target);
    return table ? mapping_default_target(table->schema, table->name)
                 : mapping_default_target(entity->schema, entity->table);
}

static bool ask_target(Target *target, const Config *config, GPtrArray *pairings, Finding **why)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (guint i = 0; i < pairings->len; i++)
        g_ptr_array_add(names, ((Pairing *)pairings->pdata[i])->target_name);
    g_autoptr(GPtrArray) tables =
        target_describe_tables(target, (const char *const *)names->pdata, names->len, why);
    const char *pipeline = config->name ? config->name : "";
    g_autoptr(GPtrArray) records = tables ? state_load(target, pipeline, why) : NULL;
    for (guint i = 0; records && i < pairings->len; i++) {
        Pairing *pairing = pairings->pdata[i];
        const Record *record = records_find(records, pairing->entity->name);
        pairing->target_asked = true;
        pairing->server.flavor = target_info(target)->flavor;
        pairing->layout = record && record->target ? json_incref(record->layout) : NULL;
        pairing->existing = tables->pdata[i] ? target_table_ref(tables->pdata[i]) : NULL;
        if (pairing->existing && !pairing->layout &&
            !state_find_claim(target, pipeline, pairing->entity->name, pairing->target_name, &pairing->clash,
                              why))
            return false;
    }
    return records;
}

static void find_clashes(const Config *config, GPtrArray *pairings)
{
    g_autoptr(GHashTable) writers = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = config->entities->len; i-- > 0;) {
        const EntityConfig *entity = config->entities->pdata[i];
        g_autofree char *name = target_name(entity, NULL);
        g_hash_table_insert(writers, name_folded(name), entity->name);
    }
    for (guint i = 0; i < pairings->len; i++) {
        Pairing *pairing = pairings->pdata[i];
        g_autofree char *folded = name_folded(pairing->target_name);
        const char *writer = g_hash_table_lookup(writers, folded);
        if (writer && !pairing->clash && !g_str_equal(writer, pairing->entity->name))
            pairing->clash = finding_advice(finding_new("target-claimed", _("%s writes to the table %s too."),
                                                        writer, pairing->target_name),
                                            _("Give one of them another target table."));
    }
}

/* A side that cannot sign in yet leaves its part unknown. */
static GPtrArray *pair(const Draft *draft, Source *source, const GPtrArray *entities, Stop *stop,
                       Finding **why)
{
    g_autoptr(GPtrArray) tables = source ? source_describe_tables(source, entities, why) : NULL;
    if (source && !tables)
        return NULL;
    g_autoptr(GPtrArray) pairings = g_ptr_array_new_with_free_func((GDestroyNotify)pairing_free);
    for (guint i = 0; i < entities->len; i++) {
        Pairing *pairing = g_new0(Pairing, 1);
        pairing->entity = entity_config_copy(entities->pdata[i]);
        pairing->table = tables && tables->pdata[i] ? table_ref(tables->pdata[i]) : NULL;
        pairing->target_name = target_name(pairing->entity, pairing->table);
        pairing->server.flavor.version = ASSUMED_VERSION;
        pairing->server.database = g_strdup(draft->config->target.database);
        g_ptr_array_add(pairings, pairing);
    }
    g_autoptr(Target) target = draft_own_target(draft, stop, NULL);
    if (target && !ask_target(target, draft->config, pairings, why))
        return NULL;
    find_clashes(draft->config, pairings);
    for (guint i = 0; i < pairings->len; i++)
        pairing_plan(pairings->pdata[i]);
    return g_steal_pointer(&pairings);
}

void pair_all(Task *task, Job *job)
{
    g_autoptr(Source) source = NULL;
    if (!draft_open_source(&task->draft, job_stop(job), &source, &task->failure))
        return;
    g_autoptr(GPtrArray) entities = pipeline_entities(source, task->draft.config, &task->failure);
    if (entities)
        task->result = pair(&task->draft, source, entities, job_stop(job), &task->failure);
}

static bool keep_first_batch(Rows *batch, void *data, Finding **why G_GNUC_UNUSED)
{
    Pairing *pairing = data;
    if (pairing->sample)
        rows_free(batch);
    else
        pairing->sample = batch;
    return true;
}

/* In the proposed types, which lose nothing, and without the columns that are left out. */
static void read_sample(Source *source, Pairing *pairing)
{
    g_autoptr(EntityConfig) plain = entity_config_copy(pairing->entity);
    g_ptr_array_set_size(plain->columns, 0);
    pairing->sample_mapping = mapping_new(pairing->table, plain, &pairing->server.flavor, NULL);
    /* A logical key or a filter could make the server scan the table. */
    if (pairing->sample_mapping && !plain->key && !plain->filter)
        source_read_range(source, pairing->sample_mapping, &(KeyRange){ .limit = SAMPLE_ROWS },
                          keep_first_batch, pairing, NULL);
}

void pair_one(Task *task, Job *job)
{
    g_autoptr(Source) source = NULL;
    if (draft_open_source(&task->draft, job_stop(job), &source, &task->failure))
        task->result = pair(&task->draft, source, task->input, job_stop(job), &task->failure);
    Pairing *pairing = task->result ? task->result->pdata[0] : NULL;
    if (pairing && pairing->table)
        read_sample(source, pairing);
}
