/* What the queries over a mapping's rows share: their FROM clause, key comparisons, and batching. */
#ifndef CTSYNC_SOURCE_SQLSERVER_QUERY_PARTS_H
#define CTSYNC_SOURCE_SQLSERVER_QUERY_PARTS_H
#include "source/sqlserver/select_list.h"
#include "source/sqlserver/server.h"

void query_append_table(GString *sql, const Mapping *mapping);

/* The table as `t`, narrowed by the row filter. */
void query_append_filtered(GString *sql, const Mapping *mapping);

/* The table as `t` for a join. With a row filter it has the further column ctsync_wanted. */
void query_append_joinable(GString *sql, const Mapping *mapping);

/* The table's changes above the version in that parameter, as `c`. */
void query_append_changes(GString *sql, const Mapping *mapping, const char *since);

/* The key columns of the alias, or bare with a NULL alias, each followed by the suffix. */
void query_append_key(GString *sql, const Mapping *mapping, const char *alias, const char *suffix);

/* left.key = right.key, column by column. */
void query_append_join(GString *sql, const Mapping *mapping, const char *left, const char *right);

/* alias.key = the bound key. */
void query_append_match(GString *sql, const Mapping *mapping, const char *alias, GStrv bound);

/* Binds a packed key as columns_bind_key does. */
GStrv query_bind_packed(Statement *statement, const Mapping *mapping, GBytes *key, Finding **why);

/* The keys of the alias that lie beyond a packed one, in the direction < or >. Nothing for a NULL key. */
bool query_append_bound(Statement *statement, const Mapping *mapping, const char *alias, GBytes *key,
                        const char *direction, bool inclusive, Finding **why);
/* `(VALUES ...) AS k (key columns, ctsync_ordinal)` for some keys from `first` on. Returns how many, for the
 * WHERE clause that the second appends. */
size_t query_append_key_list(Statement *statement, const Mapping *mapping, const Rows *keys, size_t first);
void query_append_unpadded(Statement *statement, size_t count);

/* The change `c` is more than updates: its key was inserted or deleted. */
#define TSQL_IS_TURNOVER "(c.SYS_CHANGE_OPERATION <> N'U' OR c.SYS_CHANGE_CREATION_VERSION IS NOT NULL)"

/* COUNT_BIG(*) for the table `t`, without the right to every column that the star needs. */
void query_append_count(GString *sql, const Mapping *mapping);

/* Collects decoded rows, and hands them on whenever they make a batch. */
typedef struct {
    const Mapping *mapping;
    ColumnSet set;
    RowsFunc on_batch;
    void *data;
    Rows *rows;
} Batcher;

bool batcher_add(Batcher *batcher, const Value *values, Finding **why);
bool batcher_flush(Batcher *batcher, Finding **why);
void batcher_clear(Batcher *batcher);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Batcher, batcher_clear)

/* Runs a statement whose only result is the batcher's columns. */
bool batcher_run(Batcher *batcher, Source *source, const Statement *statement, Finding **why);
#endif
