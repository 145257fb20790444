#include "target/loader.h"

#include "model/quote.h"
#include "target/encoding.h"

enum { LOAD_BYTES = 1024 * 1024 };

struct Loader {
    Target *target;
    const Binding *binding;
    size_t batch_rows;
    GString *sql;
};

/* Bytes need a load that converts nothing, which is also the quickest; that suits only utf8mb4 columns. */
static const char *choose_character_set(const Binding *binding)
{
    bool has_bytes = false, converts = false;
    for (size_t i = 0; i < binding->fields; i++) {
        const Slot *slot = &binding->slots[i];
        if (!slot->column || slot_is(slot, "bit")) /* where the text 0 would become 1 */
            return NULL;
        const char *collation = slot->column->collation;
        has_bytes |= slot->kind == CELL_BYTES;
        converts |= collation ? !g_str_has_prefix(collation, "utf8mb4")
                              : slot_is(slot, "json") || slot_is(slot, "uuid");
    }
    if (!converts)
        return "binary";
    return has_bytes ? NULL : "utf8mb4";
}

Loader *loader_new(Target *target, const Binding *binding, bool replace, int batch_rows)
{
    const char *character_set = choose_character_set(binding);
    /* A trigger would fire twice for a row that INSERT settles, and REPLACE resets the extra columns. */
    if (!target_info(target)->local_infile || !character_set || binding->table->has_triggers ||
        binding->uniques->len > 0 || (replace && binding->extras > 0))
        return NULL;

    GString *sql = g_string_new(NULL);
    mysql_append(sql, "LOAD DATA LOCAL INFILE 'rows' {r}INTO TABLE {} CHARACTER SET {r} " LOAD_FORMAT " (",
                 replace ? "REPLACE " : "", binding->table->name, character_set);
    for (size_t i = 0; i < binding->fields; i++)
        mysql_append(sql, i + 1 < binding->fields ? "{}," : "{})", binding->slots[i].name);
    if (binding->mapping->soft_delete)
        mysql_append(sql, " SET {} = NULL", binding->mapping->soft_delete);

    Loader *loader = g_new(Loader, 1);
    *loader = (Loader){ target, binding, batch_rows > 0 ? (size_t)batch_rows : SIZE_MAX, sql };
    return loader;
}

void loader_free(Loader *loader)
{
    if (!loader)
        return;
    g_string_free(loader->sql, TRUE);
    g_free(loader);
}

bool loader_load(Loader *loader, const Rows *rows, size_t *loaded, Finding **why)
{
    g_autoptr(GString) data = g_string_sized_new(MIN(rows_bytes(rows), LOAD_BYTES));
    for (*loaded = 0; *loaded < rows_count(rows);) {
        size_t count = 0, most = MIN(rows_count(rows) - *loaded, loader->batch_rows);
        for (g_string_truncate(data, 0); count < most && data->len < LOAD_BYTES; count++)
            encode_load_line(data, loader->binding->slots, rows, *loaded + count);

        TargetStatement statement = {
            .sql = loader->sql->str, .length = loader->sql->len, .load = data->str, .load_length = data->len
        };
        Finding *said = NULL;
        if (!target_run(loader->target, &statement, &said)) {
            if (said->remedy != REMEDY_FIX || !target_alive(loader->target))
                return fail(why, said);
            finding_free(said); /* only the statement was undone, and INSERT will succeed or explain */
            return true;
        }
        if (statement.warnings > 0 || statement.affected < count)
            return true;
        *loaded += count;
    }
    return true;
}
