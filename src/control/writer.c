#include "control/writer.h"

#include "config/names.h"
#include "control/caller.h"
#include "engine/engine.h"
#include "model/text.h"
#include "target/lease.h"
#include "target/state.h"

#include <glib/gi18n.h>

typedef struct {
    GPtrArray *lacking; /* names of the file's entities that the writer does not have */
    GPtrArray *extra;   /* names of the writer's that the file does not have */
    bool overlap;
} Comparison;

/* A writer gives up the target table of an entity that its file has dropped. One that is held or stopped
 * gets it back only when it goes on, and its state says as much. */
static bool is_dropped(const Record *record)
{
    return record->layout && !record->target && !record->held && !record->error;
}

static bool is_matched(const Config *config, const Record *record)
{
    g_autofree char *schema = NULL, *table = NULL;
    return table_name_parse(record->entity, &schema, &table, NULL) && config_matches(config, schema, table);
}

static void compare(Comparison *tables, const Config *config, const GPtrArray *records)
{
    g_autoptr(GHashTable) listed = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < config->entities->len; i++) {
        const EntityConfig *entity = config->entities->pdata[i];
        Record *record = records_find(records, entity->name);
        if (record)
            g_hash_table_add(listed, record);
        else
            g_ptr_array_add(tables->lacking, entity->name);
    }
    for (guint i = 0; i < records->len; i++) {
        const Record *record = records->pdata[i];
        bool wanted = g_hash_table_contains(listed, record) || is_matched(config, record);
        if (wanted && is_dropped(record))
            g_ptr_array_add(tables->lacking, record->entity);
        else if (wanted)
            tables->overlap = true;
        else if (record->target)
            g_ptr_array_add(tables->extra, record->entity);
    }
}

static Finding *describe(const Comparison *tables, const Config *config)
{
    guint lacking = tables->lacking->len, extra = tables->extra->len;
    if (extra && !tables->overlap)
        return finding_advice(
            finding_new("other-writer",
                        _("Nothing runs %s. Its name and target belong to a process elsewhere, which "
                          "replicates only other tables, such as %s."),
                        config->path, (char *)tables->extra->pdata[0]),
            "%s", other_file_advice());
    if (!lacking && !extra)
        return NULL;
    Finding *finding =
        lacking ? finding_new(
                      "writer-differs",
                      ngettext("The process that writes this pipeline has not taken up %u entity of %s: %s.",
                               "The process that writes this pipeline has not taken up %u entities of %s, "
                               "such as %s.",
                               lacking),
                      lacking, config->path, (char *)tables->lacking->pdata[0])
                : finding_new("writer-differs",
                              _("The process that writes this pipeline replicates %s, which is not in %s."),
                              (char *)tables->extra->pdata[0], config->path);
    finding_advice(finding, _("Give that process the same file, and reload it where it runs. If it has only "
                              "just started, or cannot reach the source, try again later."));
    return finding_severity(finding, SEVERITY_WARNING);
}

bool writer_compare(const Config *config, Stop *stop, Finding **difference, Finding **why)
{
    g_autoptr(Target) target = target_connect(&config->target, "status", stop, why);
    bool running = false;
    if (!target || !lease_is_taken(target, config->name, &running, why))
        return false;
    if (!running)
        return true;
    g_autoptr(GPtrArray) records = state_load(target, config->name, why);
    if (!records)
        return false;
    g_autoptr(GPtrArray) lacking = g_ptr_array_new(), extra = g_ptr_array_new();
    Comparison tables = { lacking, extra, false };
    compare(&tables, config, records);
    *difference = describe(&tables, config);
    return true;
}

json_t *writer_status(const Config *config, Stop *stop, Finding **why)
{
    g_autoptr(json_t) status = engine_saved_status(config, stop, why);
    Finding *difference = NULL;
    if (member_flag(status, "running") && !writer_compare(config, stop, &difference, why))
        return NULL;
    status_add_finding(status, difference);
    return g_steal_pointer(&status);
}
