#include "target/binding.h"

#include "model/naming.h"
#include "model/quote.h"

#include <string.h>

bool slot_is(const Slot *slot, const char *type_name)
{
    const char *type = slot->column ? slot->column->type : "";
    return g_str_has_prefix(type, type_name) && !g_ascii_isalpha(type[strlen(type_name)]);
}

/* What carries a value unchanged into a column that the mapping knows nothing of. */
static Spelling extra_spelling(const Slot *slot)
{
    static const char *const textual[] = { "json",      "date", "datetime", "time",
                                           "timestamp", "uuid", "inet4",    "inet6" };
    for (size_t i = 0; i < G_N_ELEMENTS(textual); i++)
        if (slot_is(slot, textual[i]))
            return SPELL_TEXT;
    return slot->column->collation ? SPELL_TEXT : SPELL_BYTES;
}

static Spelling field_spelling(const Field *field)
{
    if (field->to.kind == TO_BIT)
        return SPELL_BIT;
    if (field->kind == CELL_BYTES)
        return SPELL_BYTES;
    return field->kind == CELL_TEXT ? SPELL_TEXT : SPELL_BARE;
}

static void bind_extras(Binding *binding)
{
    g_autoptr(GHashTable) mapped = g_hash_table_new(NULL, NULL);
    for (size_t i = 0; i < binding->fields; i++)
        g_hash_table_add(mapped, (void *)binding->slots[i].column);
    if (binding->mapping->soft_delete)
        g_hash_table_add(mapped, (void *)target_table_column(binding->table, binding->mapping->soft_delete));
    for (size_t i = 0; i < binding->table->columns->len; i++) {
        const TargetColumn *column = binding->table->columns->pdata[i];
        if (column->generated || g_hash_table_contains(mapped, column))
            continue;
        Slot *extra = &binding->slots[binding->fields + binding->extras++];
        *extra = (Slot){ .name = column->name, .column = column };
        extra->spelling = extra_spelling(extra);
    }
}

static bool covers_key(const Binding *binding, const TargetIndex *index)
{
    size_t covered = 0;
    for (size_t i = 0; i < binding->primary->len; i++)
        for (char **name = index->columns; *name; name++)
            covered += names_equal(*name, binding->slots[g_array_index(binding->primary, size_t, i)].name);
    return !index->prefix && covered == binding->primary->len;
}

static void bind_indexes(Binding *binding)
{
    const TargetIndex *key = NULL;
    for (size_t i = 0; i < binding->table->indexes->len; i++) {
        TargetIndex *index = binding->table->indexes->pdata[i];
        if (!index->unique && !index->primary)
            continue;
        if (!covers_key(binding, index))
            g_ptr_array_add(binding->uniques, index);
        else if (index->primary && g_strv_length(index->columns) == binding->primary->len)
            key = index;
    }
    /* A scan, which MySQL prefers on a small table, would wait for the rows of other writers. */
    binding->by_key = mysql_format(key ? "{} FORCE INDEX (PRIMARY)" : "{}", binding->table->name);
}

Binding *binding_new(const Mapping *mapping, const TargetTable *table)
{
    Binding *binding = g_new(Binding, 1);
    *binding = (Binding){ .mapping = mapping,
                          .table = table,
                          .slots = g_new0(Slot, mapping->fields->len + table->columns->len),
                          .fields = mapping->fields->len,
                          .primary = g_array_new(FALSE, FALSE, sizeof(size_t)),
                          .uniques = g_ptr_array_new() };
    for (size_t i = 0; i < binding->fields; i++) {
        const Field *field = mapping_field(mapping, i);
        binding->slots[i] =
            (Slot){ field->name, field_spelling(field), target_table_column(table, field->name) };
        if (field->primary)
            g_array_append_val(binding->primary, i);
    }
    bind_extras(binding);
    bind_indexes(binding);
    return binding;
}

void binding_free(Binding *binding)
{
    if (!binding)
        return;
    g_free(binding->slots);
    g_array_unref(binding->primary);
    g_free(binding->by_key);
    g_ptr_array_unref(binding->uniques);
    g_free(binding);
}
