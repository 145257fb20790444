#include "target/mysql/insert.h"

#include "common/sql_format.h"
#include "target/mysql/encoding.h"
#include "target/mysql/row_errors.h"

#include <string.h>

enum {
    STATEMENT_BYTES = 512 * 1024,
    PACKET_OVERHEAD = 64,
};

struct Inserter {
    Target *target;
    const ColumnMap *map;
    size_t columns, batch_rows;
    char *head, *upsert_tail, *shown;
};

typedef struct {
    const Rows *rows;
    size_t first, end;
    const char *tail;
} Span;

static char *build_head(const ColumnMap *map, size_t columns)
{
    GString *sql = g_string_new(NULL);
    mysql_append(sql, "INSERT INTO {} (", map->table->name);
    for (size_t i = 0; i < columns; i++)
        mysql_append(sql, i ? ",{}" : "{}", map->slots[i].name);
    if (map->mapping->soft_delete)
        mysql_append(sql, ",{}", map->mapping->soft_delete);
    return g_string_free(g_string_append(sql, ") VALUES "), FALSE);
}

/* MySQL warns of VALUES(), and MariaDB knows no row alias. A key that is no number is assigned too, since its
 * column may call two spellings equal. */
static char *build_upsert_tail(const ColumnMap *map, const TargetInfo *server)
{
    bool aliased = !is_mariadb(server) && server->version >= 80019;
    const char *alias = g_ascii_strcasecmp(map->table->name, "new") ? "new" : "new_row";
    GString *sql = g_string_new(NULL);
    mysql_append(sql, aliased ? " AS {} ON DUPLICATE KEY UPDATE " : " ON DUPLICATE KEY UPDATE ", alias);
    for (size_t i = 0, start = sql->len; i < map->fields; i++) {
        const Field *field = mapping_field(map->mapping, i);
        if (field->primary && field->kind == CELL_NUMBER && i + 1 < map->fields)
            continue;
        const char *name = map->slots[i].name;
        g_string_append(sql, sql->len > start ? "," : "");
        if (aliased)
            mysql_append(sql, "{}={}.{}", name, alias, name);
        else
            mysql_append(sql, "{}=VALUES({})", name, name);
    }
    if (map->mapping->soft_delete)
        mysql_append(sql, ",{}=NULL", map->mapping->soft_delete);
    return g_string_free(sql, FALSE);
}

Inserter *inserter_new(Target *target, const ColumnMap *map, size_t columns, int batch_rows)
{
    Inserter *inserter = g_new(Inserter, 1);
    *inserter = (Inserter){ .target = target,
                            .map = map,
                            .columns = columns,
                            .batch_rows = batch_rows > 0 ? (size_t)batch_rows : SIZE_MAX,
                            .head = build_head(map, columns),
                            .upsert_tail = build_upsert_tail(map, &target->info) };
    inserter->shown = g_strconcat(inserter->head, "...", NULL);
    return inserter;
}

void inserter_free(Inserter *inserter)
{
    if (!inserter)
        return;
    g_free(inserter->head);
    g_free(inserter->upsert_tail);
    g_free(inserter->shown);
    g_free(inserter);
}

static void append_tuple(const Inserter *inserter, GString *sql, const Rows *rows, size_t row)
{
    const ColumnMap *map = inserter->map;
    size_t given = inserter->columns;
    if (given > map->fields && !rows_text(rows, row, given))
        given = map->fields;
    g_string_append_c(sql, '(');
    encode_literals(sql, map->slots, given, rows, row);
    for (size_t i = given; i < inserter->columns; i++)
        g_string_append(sql, map->slots[i].column->auto_increment ? ",NULL" : ",DEFAULT");
    if (map->mapping->soft_delete)
        g_string_append(sql, ",NULL");
    g_string_append_c(sql, ')');
}

static size_t largest_statement(const Inserter *inserter)
{
    return inserter->target->info.max_packet - PACKET_OVERHEAD;
}

/* Builds the statement for as much of the span as fits, which is at least one row, and ends the span there.
 */
static void build_statement(const Inserter *inserter, GString *sql, Span *span)
{
    size_t largest = largest_statement(inserter), tail = strlen(span->tail), row = span->first;
    g_string_assign(sql, inserter->head);
    append_tuple(inserter, sql, span->rows, row++);
    for (; row < span->end && row - span->first < inserter->batch_rows && sql->len < STATEMENT_BYTES; row++) {
        size_t before = sql->len;
        append_tuple(inserter, g_string_append_c(sql, ','), span->rows, row);
        if (sql->len + tail > largest) {
            g_string_truncate(sql, before);
            break;
        }
    }
    g_string_append(sql, span->tail);
    span->end = row;
}

static bool send_span(const Inserter *inserter, GString *sql, Span *span, Finding **why)
{
    build_statement(inserter, sql, span);
    if (sql->len > largest_statement(inserter))
        return fail(why, explain_row_too_large(inserter->map, inserter->target, span->rows, span->first,
                                               sql->len + PACKET_OVERHEAD));
    MysqlStatement statement = { .sql = sql->str, .length = sql->len, .shown = inserter->shown };
    return myconn_run(inserter->target->connection, &statement, why) &&
           check_warnings(inserter->target, statement.warnings, why);
}

/* Halves a refused span down to one row. The row number in a server's message would be quicker, but some
 * messages lack it and all may be translated. The caller's rollback undoes these trials. */
static Finding *blame_row(const Inserter *inserter, GString *sql, Span span, Finding *said)
{
    /* A statement that only warned has left its rows in the table. */
    if (said->code != MYSQL_DUPLICATE_ENTRY)
        span.tail = inserter->upsert_tail;
    while (span.end - span.first > 1 && error_is_of_row(said)) {
        Span half = span;
        half.end = span.first + (span.end - span.first) / 2;
        Finding *again = NULL;
        if (send_span(inserter, sql, &half, &again)) {
            span.first = half.end;
            continue;
        }
        finding_free(said);
        said = again;
        span.end = half.end;
    }
    if (!error_is_of_row(said))
        return said;
    Finding *finding = explain_row_error(inserter->map, &inserter->target->info, span.rows, span.first, said);
    finding_free(said);
    return finding;
}

static bool send_rows(const Inserter *inserter, Span span, Rows *refused, Finding **why)
{
    g_autoptr(GString) sql = g_string_sized_new(MIN(2 * span.rows->length, STATEMENT_BYTES));
    for (size_t count = span.end; span.first < count; span.first = span.end) {
        Finding *said = NULL;
        span.end = count;
        if (send_span(inserter, sql, &span, &said))
            continue;
        if (!refused || said->code != MYSQL_DUPLICATE_ENTRY)
            return fail(why, blame_row(inserter, sql, span, said));
        finding_free(said);
        for (size_t row = span.first; row < span.end; row++)
            rows_add_row(refused, span.rows, row);
    }
    return true;
}

bool inserter_upsert(Inserter *inserter, const Rows *rows, size_t first, Finding **why)
{
    return send_rows(inserter, (Span){ rows, first, rows_count(rows), inserter->upsert_tail }, NULL, why);
}

bool inserter_insert(Inserter *inserter, const Rows *rows, Rows *refused, Finding **why)
{
    return send_rows(inserter, (Span){ rows, 0, rows_count(rows), "" }, refused, why);
}
