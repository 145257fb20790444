#include "target/binding.h"

#include "model/quote.h"

#include <string.h>

static bool same_name(const char *a, const char *b)
{
    if (g_ascii_strcasecmp(a, b) == 0)
        return true;
    if (g_str_is_ascii(a) || g_str_is_ascii(b))
        return false;
    g_autofree char *lower_a = g_utf8_strdown(a, -1), *lower_b = g_utf8_strdown(b, -1);
    return g_str_equal(lower_a, lower_b);
}

bool slot_is(const Slot *slot, const char *type_name)
{
    const char *type = slot->column ? slot->column->type : "";
    return g_str_has_prefix(type, type_name) && !g_ascii_isalpha(type[strlen(type_name)]);
}

static char *bare_type(const char *type)
{
    g_autofree char *lower = g_ascii_strdown(type, -1);
    g_autoptr(GRegex) noise =
        g_regex_new(" (character set|collate) .*|(?<=int)\\(\\d+\\)|\\(0\\)| ", 0, 0, NULL);
    return g_regex_replace_literal(noise, lower, -1, 0, "", 0, NULL);
}

bool slot_has_type_of(const Slot *slot, const Field *field)
{
    if (!slot->column || g_ascii_strcasecmp(slot->column->type, field->type) == 0)
        return true;
    g_autofree char *actual = bare_type(slot->column->type), *wanted = bare_type(field->type);
    return g_strcmp0(actual, wanted) == 0;
}

/* What a quoted literal carries unchanged into a column that the mapping knows nothing of. */
static CellKind extra_kind(const Slot *slot)
{
    static const char *const as_text[] = { "json",      "date", "datetime", "time",
                                           "timestamp", "uuid", "inet4",    "inet6" };
    static const char *const as_number[] = { "bit", "tinyint", "smallint", "mediumint",
                                             "int", "bigint",  "decimal",  "year" };
    if (slot_is(slot, "float") || slot_is(slot, "double"))
        return CELL_FLOAT;
    for (size_t i = 0; i < G_N_ELEMENTS(as_number); i++)
        if (slot_is(slot, as_number[i]))
            return CELL_NUMBER;
    for (size_t i = 0; i < G_N_ELEMENTS(as_text); i++)
        if (slot_is(slot, as_text[i]))
            return CELL_TEXT;
    return slot->column->collation ? CELL_TEXT : CELL_BYTES;
}

static void bind_column(Binding *binding, const TargetColumn *column)
{
    for (size_t i = 0; i < binding->fields; i++) {
        Slot *slot = &binding->slots[i];
        if (slot->column || !same_name(slot->name, column->name))
            continue;
        slot->column = column;
        /* Held against a bare number, '1' and '01' would be one key. */
        if (column->collation && slot->kind != CELL_BYTES)
            slot->kind = CELL_TEXT;
        return;
    }
    const char *marker = binding->mapping->soft_delete;
    if (column->generated || (marker && same_name(marker, column->name)))
        return;
    Slot *extra = &binding->slots[binding->fields + binding->extras++];
    *extra = (Slot){ column->name, CELL_BYTES, column };
    extra->kind = extra_kind(extra);
}

static bool covers_key(const Binding *binding, const TargetIndex *index)
{
    size_t covered = 0;
    for (size_t i = 0; i < binding->primary->len; i++)
        for (char **name = index->columns; *name; name++)
            covered += same_name(*name, binding->slots[g_array_index(binding->primary, size_t, i)].name);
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
        binding->slots[i] = (Slot){ field->name, field->kind, NULL };
        if (field->primary)
            g_array_append_val(binding->primary, i);
    }
    for (size_t i = 0; i < table->columns->len; i++)
        bind_column(binding, table->columns->pdata[i]);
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
