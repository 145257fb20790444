/* Runs the contract suites against the stand-ins. */
#include "tests/contract/driver.h"
#include "tests/standins/standins.h"

Config *driver_start(int argc G_GNUC_UNUSED, char **argv G_GNUC_UNUSED)
{
    standins_reset(1);
    return standins_config("target.invalid", "");
}

void driver_stop(void)
{
}

void driver_create(const char *table, bool tracked)
{
    scripted_create(table)->tracked = tracked;
}

void driver_insert(const char *table, int first, int last, int v)
{
    for (int id = first; id <= last; id++)
        scripted_put(scripted_table(table), id, v);
    scripted_commit();
}

void driver_update(const char *table, int first, int last, int v)
{
    for (int id = first; id <= last; id++)
        if (scripted_row(scripted_table(table), id).present)
            scripted_put(scripted_table(table), id, v);
    scripted_commit();
}

void driver_delete(const char *table, int first, int last)
{
    for (int id = first; id <= last; id++)
        scripted_delete(scripted_table(table), id);
    scripted_commit();
}

void driver_truncate(const char *table)
{
    scripted_truncate(scripted_table(table));
}

void driver_expire(const char *table)
{
    scripted_expire(scripted_table(table));
}

void driver_add_column(const char *table)
{
    scripted_add_column(scripted_table(table));
}

void driver_deadlock(const char *table)
{
    fault_add((Fault){ FAULT_DEADLOCK, CALL_CHANGES, .table = g_intern_string(table), .times = 1 });
}
