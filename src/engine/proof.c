#include "engine/proof.h"

#include "checks/table.h"
#include "source/catalog.h"
#include "source/reading.h"
#include "source/tracking.h"

#include <glib/gi18n.h>

Finding *finding_altered(const char *entity)
{
    return finding_new("table-altered", _("%s was altered while it was being read."), entity);
}

static bool reads_masked_column(const Mapping *mapping)
{
    for (size_t i = 0; i < mapping->fields->len; i++)
        if (mapping_field(mapping, i)->column && mapping_field(mapping, i)->column->has_mask)
            return true;
    return false;
}

static size_t count_masked(const Table *table)
{
    size_t masked = 0;
    for (size_t i = 0; i < table->columns->len; i++)
        masked += ((const Column *)table->columns->pdata[i])->masked;
    return masked;
}

bool prove_unaltered(Source *source, const EntityConfig *config, const Mapping *mapping,
                     const TableMark *mark, Finding **why)
{
    const Table *mapped = mapping->table;
    bool same;
    /* An untracked table has no mark, and losing UNMASK shows in none. */
    if (!mapped->tracked || reads_masked_column(mapping)) {
        g_autoptr(GPtrArray) one = g_ptr_array_new();
        g_ptr_array_add(one, (void *)config);
        g_autoptr(GPtrArray) tables = source_describe_tables(source, one, why);
        if (!tables)
            return false;
        const Table *present = tables->pdata[0];
        same = present && present->object_id == mapped->object_id && present->modified == mapped->modified &&
               count_masked(present) == count_masked(mapped);
    } else {
        TableMark read;
        if (!mark && !source_read_mark(source, mapped->object_id, &read, why))
            return false;
        mark = mark ? mark : &read;
        same = mark->object_id == mapped->object_id && mark->modified == mapped->modified;
    }
    if (same)
        return true;
    return fail(why, finding_altered(mapping->entity));
}

bool prove_all_visible(Source *source, const EntityConfig *config, const Mapping *mapping, int64_t rows_seen,
                       Finding **why)
{
    if (config->allow_hidden_rows || mapping->table->is_view || !source_at_least(source, SQL_SERVER_2016))
        return true;
    int64_t hidden;
    return source_count_hidden_rows(source, mapping, rows_seen, &hidden, why) &&
           (hidden == 0 || fail(why, finding_hidden_rows(mapping->table, hidden)));
}
