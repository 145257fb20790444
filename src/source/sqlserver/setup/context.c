#include "source/sqlserver/setup/context.h"

#include "common/text.h"
#include "source/source.h"

bool setup_context_read(SetupContext *context, Source *source, const GPtrArray *entities, Finding **why)
{
    if (source) {
        if (!source_read_database(source, &context->database, why))
            return false;
        context->described = source_describe_tables(source, entities, why);
        if (!context->described)
            return false;
    }
    context->count = entities->len;
    context->tables = g_new0(SetupTable, context->count);
    for (size_t i = 0; i < context->count; i++) {
        const EntityConfig *entity = entities->pdata[i];
        Table *table = source ? context->described->pdata[i] : NULL;
        context->tables[i] = (SetupTable){
            .entity = entity,
            .table = table,
            .on = table ? table_securable(table) : (Securable){ entity->schema, entity->table, false },
            .missing = !table && context->database.sees_everything,
            /* Unseen, an entity with a logical key may be a table or a view. */
            .notable = table ? table->is_view || !table->untrackable : !entity->key,
        };
    }
    return true;
}

void setup_context_clear(SetupContext *context)
{
    g_clear_pointer(&context->described, g_ptr_array_unref);
    g_clear_pointer(&context->tables, g_free);
}

Securable table_securable(const Table *table)
{
    return (Securable){ table->schema, table->name, table->is_view };
}

Finding *finding_change(Finding *finding, const SetupStep *change)
{
    return finding_undo(finding_fix(finding, FIX_ON_SOURCE, change_make(change)), g_strdup(change->undo));
}

Finding *finding_grant(Finding *finding, Right right, const Securable *on, const GPtrArray *columns,
                       const char *user)
{
    finding_fix(finding, FIX_ON_SOURCE, tsql_grant(right, on, columns, user));
    return finding_undo(finding, tsql_revoke(right_name(right), on, columns, user));
}
