#include "db/tds/statement.h"

#include "common/each.h"

#include <sybdb.h>

/* Up to this many bytes db-lib sends SYBVARCHAR as nvarchar; above it, as varchar in a code page. */
enum { SHORT_VALUE = 4000 };

typedef struct {
    char *name, *type;
    int wire_type;
    void *data;
    size_t length;
} Parameter;

static void parameter_free(void *data)
{
    Parameter *parameter = data;
    g_free(parameter->name);
    g_free(parameter->type);
    g_free(parameter->data);
    g_free(parameter);
}

Statement *statement_new(const char *sql)
{
    Statement *statement = g_new0(Statement, 1);
    statement->sql = g_string_new(sql);
    statement->parameters = g_ptr_array_new_with_free_func(parameter_free);
    return statement;
}

void statement_free(Statement *statement)
{
    if (!statement)
        return;
    g_string_free(statement->sql, TRUE);
    g_ptr_array_unref(statement->parameters);
    g_free(statement);
}

static const char *add_parameter(Statement *statement, const char *type, int wire_type, const void *data,
                                 size_t length)
{
    Parameter *parameter = g_new(Parameter, 1);
    *parameter = (Parameter){ g_strdup_printf("@p%u", statement->parameters->len + 1), g_strdup(type),
                              wire_type, g_memdup2(data, length), length };
    g_ptr_array_add(statement->parameters, parameter);
    return parameter->name;
}

const char *statement_bind_int(Statement *statement, const char *type, int64_t value)
{
    return add_parameter(statement, type, SYBINT8, &value, sizeof value);
}

const char *statement_bind_float(Statement *statement, const char *type, double value)
{
    return add_parameter(statement, type, SYBFLT8, &value, sizeof value);
}

const char *statement_bind_text(Statement *statement, const char *type, const char *text)
{
    size_t length = text ? strlen(text) : 0;
    return add_parameter(statement, type, length > SHORT_VALUE ? SYBNTEXT : SYBVARCHAR, text, length);
}

const char *statement_bind_bytes(Statement *statement, const char *type, const void *data, size_t length)
{
    return add_parameter(statement, type, length > SHORT_VALUE ? SYBIMAGE : SYBVARBINARY, data, length);
}

static bool pass(DBPROCESS *process, const char *name, int wire_type, void *data, size_t length)
{
    bool fixed = wire_type == SYBINT8 || wire_type == SYBFLT8;
    return dbrpcparam(process, name, 0, wire_type, -1, fixed ? -1 : (DBINT)length, data) == SUCCEED;
}

bool statement_send(const Statement *statement, DBPROCESS *process)
{
    const GPtrArray *parameters = statement->parameters;
    if (parameters->len == 0)
        return dbcmd(process, statement->sql->str) == SUCCEED && dbsqlsend(process) == SUCCEED;

    g_autoptr(GString) declarations = g_string_new(NULL);
    FOR_EACH(const Parameter *, each, parameters)
        g_string_append_printf(declarations, "%s%s %s", each_at ? ", " : "", each->name, each->type);
    bool ok = dbrpcinit(process, "sp_executesql", 0) == SUCCEED &&
              pass(process, "@stmt", SYBNTEXT, statement->sql->str, statement->sql->len) &&
              pass(process, "@params", SYBNTEXT, declarations->str, declarations->len);
    FOR_EACH(const Parameter *, each, parameters)
        ok = ok && pass(process, each->name, each->wire_type, each->data, each->length);
    return ok && dbrpcsend(process) == SUCCEED;
}
