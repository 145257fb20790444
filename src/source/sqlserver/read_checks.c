#include "source/sqlserver/read_checks.h"

#include "source/source.h"
#include "source/sqlserver/ct/status.h"
#include "source/sqlserver/hidden_data.h"

#include <glib/gi18n.h>

static bool reads_masked_column(const Mapping *mapping)
{
    for (size_t i = 0; i < mapping->fields->len; i++)
        if (mapping_field(mapping, i)->column && mapping_field(mapping, i)->column->has_mask)
            return true;
    return false;
}

static bool may_hide_rows(Source *source, const Mapping *mapping)
{
    /* A view's policies are part of its description. */
    return !mapping->config->allow_hidden_rows && !mapping->table->is_view &&
           tds_at_least(source, SQL_SERVER_2016);
}

bool confirm_status(Source *source, const Mapping *mapping, const CtTableStatus *status, Finding **why)
{
    const Table *mapped = mapping->table;
    bool same;
    /* An untracked table has no status, and losing UNMASK shows in none. */
    if (!mapped->tracked || reads_masked_column(mapping)) {
        g_autoptr(GPtrArray) one = g_ptr_array_new();
        g_ptr_array_add(one, mapping->config);
        g_autoptr(GPtrArray) tables = source_describe_tables(source, one, why);
        if (!tables)
            return false;
        same = tables->pdata[0] && tables_read_alike(tables->pdata[0], mapped);
    } else {
        CtTableStatus read;
        /* A round needs no look at the policies, since a hidden row shows as a change without one. */
        bool asks_policy = !status && mapped->policies_visible && may_hide_rows(source, mapping);
        if (!status && !ct_read_status(source, mapped->object_id, &read, why))
            return false;
        status = status ? status : &read;
        same = status->object_id == mapped->object_id && status->modified == mapped->modified;
        if (same && asks_policy && !source_rules_out_policy(source, mapped, &same, why))
            return false;
    }
    return same || fail(why, finding_altered(mapping->entity));
}

bool source_confirm_unaltered(Source *source, const Mapping *mapping, Finding **why)
{
    return confirm_status(source, mapping, NULL, why);
}

static bool prove_visible(Source *source, const Mapping *mapping, bool relied_on, Finding **why)
{
    const Table *table = mapping->table;
    if (!may_hide_rows(source, mapping) || table->policies_visible)
        return true;
    RowCount count;
    if (!source_count_rows(source, mapping, relied_on, &count, why))
        return false;
    if (count.visibility == ROWS_VISIBLE || (count.visibility == ROWS_UNCOUNTABLE && !relied_on))
        return true;
    /* The right to see the policies may have been granted since the table was described. */
    bool ruled_out;
    return source_rules_out_policy(source, table, &ruled_out, why) &&
           (ruled_out || fail(why, finding_row_count(source, table, &count)));
}

bool source_confirm_visible(Source *source, const Mapping *mapping, Finding **why)
{
    return prove_visible(source, mapping, true, why);
}

bool source_confirm_comparison(Source *source, const Mapping *mapping, bool relied_on, Finding **why)
{
    return confirm_status(source, mapping, NULL, why) && prove_visible(source, mapping, relied_on, why);
}

bool source_confirm_copy(Source *source, const Mapping *mapping, const Scan *scan, bool *in_doubt,
                         Finding **why)
{
    *in_doubt = false;
    /* Each chunk of this run was proved by the policies themselves, and a refresh follows a logical key. */
    bool settled = !may_hide_rows(source, mapping) || mapping->logical_key ||
                   (mapping->table->policies_visible && !scan->resumed);
    return source_confirm_visible(source, mapping, why) &&
           (settled || source_has_unread_rows(source, mapping, scan, in_doubt, why));
}
