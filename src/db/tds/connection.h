/* One connection to SQL Server, used by one thread at a time.
 *
 * A failure carries the server's number and words. Its remedy is RECONNECT when the link is lost or the
 * database is unavailable, RETRY for a deadlock, a lock timeout or a broken snapshot, and otherwise FIX. */
#ifndef CTSYNC_DB_TDS_CONNECTION_H
#define CTSYNC_DB_TDS_CONNECTION_H
#include "common/cancel.h"
#include "common/finding.h"
#include "common/rows.h"
#include "config/config.h"
#include "model/value.h"

typedef struct Source Source;

typedef enum {
    SQL_SERVER_2012 = 11,
    SQL_SERVER_2014 = 12,
    SQL_SERVER_2016 = 13, /* brought row-level security */
    SQL_SERVER_2017 = 14,
    SQL_SERVER_2022 = 16, /* brought UNMASK on single columns */
} SourceRelease;

enum { AZURE_SQL_DATABASE = 5, AZURE_MANAGED_INSTANCE = 8 }; /* values of engine_edition */

typedef struct {
    int major; /* Azure's services count as the newest */
    char *version, *edition;
    int engine_edition;
    char *database;
    int spid;
} SourceInfo;

/* Once, before any thread starts. */
void source_library_init(void);

/* The purpose shows in the application name. Raising stop, which may be NULL, breaks any wait. */
Source *source_connect(const Endpoint *endpoint, const char *purpose, Cancel *cancel, Finding **why);
void source_close(Source *source); /* accepts NULL */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Source, source_close)

const SourceInfo *source_info(const Source *source);
bool source_at_least(const Source *source, SourceRelease release);
bool source_alive(const Source *source);
void source_set_timeout(Source *source, int seconds);    /* for work that may be silent for long; 0 resets */
void source_note_transaction(Source *source, bool open); /* for the activity view */

/* T-SQL with typed parameters. With any, it goes through sp_executesql; with none, as a plain batch. */
typedef struct {
    GString *sql;
    GPtrArray *parameters;
    bool secret; /* holds a password, so it is never shown */
} Statement;

Statement *statement_new(const char *sql);
void statement_free(Statement *statement);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Statement, statement_free)

/* Each declares the next parameter (@p1, @p2, ...) and returns its name, which the statement owns.
 * The server converts the value to the declared type. An empty value arrives as NULL. */
const char *statement_bind_int(Statement *statement, const char *type, int64_t value);
const char *statement_bind_float(Statement *statement, const char *type, double value);
const char *statement_bind_text(Statement *statement, const char *type, const char *text);
const char *statement_bind_bytes(Statement *statement, const char *type, const void *data, size_t length);

typedef struct {
    int result; /* counts the result sets that have columns, from 0 */
    size_t count;
    const Value *values;
} SourceRow;

/* Failing cancels the rest; the connection stays usable unless source_alive says otherwise. */
typedef bool (*SourceRowFunc)(const SourceRow *row, void *data, Finding **why);

/* True only when every result was drained and no error was recorded. on_row may be NULL. */
bool source_run(Source *source, const Statement *statement, SourceRowFunc on_row, void *data, Finding **why);
bool source_execute(Source *source, const char *sql, Finding **why);

/* A small single result as text: integers, floats, decimals, text, GUIDs, ISO dates, and bytes as they are.
 */
Rows *source_fetch(Source *source, const Statement *statement, Finding **why);
Rows *source_query(Source *source, const char *sql, Finding **why);
#endif
