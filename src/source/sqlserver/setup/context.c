#include "source/sqlserver/setup/context.h"

#include "common/text.h"
#include "source/sqlserver/catalog.h"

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

Finding *findings_add(GPtrArray *findings, Severity severity, Finding *finding)
{
    g_ptr_array_add(findings, finding);
    return finding_severity(finding, severity);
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

Finding *finding_undo(Finding *finding, char *undo)
{
    text_replace(&finding->undo, undo);
    return finding;
}

Finding *finding_words(Finding *finding, const Finding *failure)
{
    finding->code = failure->code;
    return finding_evidence(finding, failure->evidence ? failure->evidence : failure->cause);
}

void findings_add_once(GPtrArray *findings, Finding *finding)
{
    for (guint i = 0; !finding->entity && i < findings->len; i++) {
        const Finding *listed = findings->pdata[i];
        if (!listed->entity && finding_is(listed, finding->kind)) {
            finding_free(finding);
            return;
        }
    }
    g_ptr_array_add(findings, finding);
}

bool findings_take(GPtrArray *findings, GPtrArray *more, Finding **failure)
{
    if (!more) {
        g_ptr_array_add(findings, g_steal_pointer(failure));
        return false;
    }
    g_ptr_array_extend_and_steal(findings, more);
    return true;
}
