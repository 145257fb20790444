/* Undoes what ctsync noted doing, unless someone else still depends on it. */
#include "checks/setup.h"

#include "checks/survey.h"
#include "config/names.h"
#include "source/access.h"
#include "source/load.h"

#include <glib/gi18n.h>

typedef struct {
    Source *source;
    const Config *config;
    DatabaseState database;
    Account account;
    const char *user;
    Notes *notes;
    Grants *grants;
    GArray *tables;       /* Securable: those of the configuration, and those that it once had */
    GHashTable *in_scope; /* their keys */
    GHashTable *readers;  /* a table's or schema's key -> the name of another that reads its changes */
    GHashTable
        *sharers; /* the key of a table, a schema or the database -> another pipeline with this login */
    const char *neighbour; /* any other pipeline */
    GPtrArray *findings;
} Teardown;

static const Securable whole_database = { 0 };

static void put(GHashTable *map, const Securable *on, const char *value)
{
    g_hash_table_insert(map, securable_key(on, ""), (char *)value);
}

static const char *get(GHashTable *map, const Securable *on)
{
    g_autofree char *key = securable_key(on, "");
    return g_hash_table_lookup(map, key);
}

static bool same_name(const char *a, const char *b)
{
    g_autofree char *first = g_utf8_casefold(a, -1);
    g_autofree char *second = g_utf8_casefold(b, -1);
    return g_str_equal(first, second);
}

static void include(Teardown *t, const Securable *table)
{
    if (get(t->in_scope, table))
        return;
    put(t->in_scope, table, "");
    g_array_append_vals(t->tables, table, 1);
}

static void find_users(Teardown *t, const Survey *survey)
{
    for (size_t i = 0; i < survey->count; i++)
        if (survey->tables[i].table)
            include(t, &survey->tables[i].on);
    for (guint i = 0; i < t->grants->all->len; i++) {
        const Grant *grant = &g_array_index(t->grants->all, Grant, i);
        if (!same_name(grant->user, t->user))
            put(t->readers, &grant->on, grant->user);
    }
    for (guint i = 0; i < t->notes->usages->len; i++) {
        const Usage *usage = &g_array_index(t->notes->usages, Usage, i);
        if (usage->own) {
            include(t, &usage->table);
            continue;
        }
        t->neighbour = usage->pipeline;
        put(t->readers, &usage->table, usage->pipeline);
        if (!same_name(usage->login, t->config->source.user))
            continue;
        put(t->sharers, &usage->table, usage->pipeline);
        put(t->sharers, &(Securable){ .schema = usage->table.schema }, usage->pipeline);
        put(t->sharers, &whole_database, usage->pipeline);
    }
}

static Finding *keep(Teardown *t, const Change *change, Finding *finding)
{
    return findings_add(t->findings, SEVERITY_TIP,
                        finding_fix(finding, FIX_ON_SOURCE, g_strdup(change->undo)));
}

/* Takes the step. Returns whether the change is gone once the steps have run. */
static bool undo(Teardown *t, const Change *change, bool present, const char *needed_by, Finding *step)
{
    g_autoptr(Finding) owned = step;
    bool noted = notes_find(t->notes, &change->note) != NULL;
    if (present && !noted) {
        keep(t, change,
             finding_new("kept-unnoted", _("This stays, since ctsync has no record of setting it up.")));
        return false;
    }
    if (present && needed_by) {
        keep(t, change, finding_new("kept-in-use", _("This stays, since %s still uses it."), needed_by));
        return false;
    }
    if (noted)
        findings_add(t->findings, SEVERITY_TIP,
                     finding_fix(g_steal_pointer(&owned), FIX_ON_SOURCE,
                                 present ? change_undo(change) : tsql_drop_note(&change->note)));
    return true;
}

/* Sets *remaining to a table that stays tracked, or leaves it. */
static bool undo_tables(Teardown *t, char **remaining, Finding **why)
{
    g_autoptr(Rows) rows = source_read_tracked_tables(t->source, why);
    if (!rows)
        return false;
    g_autoptr(GHashTable) tracked = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (size_t row = 0; row < rows_count(rows); row++) {
        Securable table = { rows_text(rows, row, TRACKED_SCHEMA), rows_text(rows, row, TRACKED_TABLE),
                            false };
        put(tracked, &table, "");
        if (!*remaining && !get(t->in_scope, &table))
            *remaining = table_name_format(table.schema, table.table);
    }
    for (guint i = 0; i < t->tables->len; i++) {
        const Securable *table = &g_array_index(t->tables, Securable, i);
        g_autofree char *name = table_name_format(table->schema, table->table);
        g_auto(Change) change = change_track_table(t->config, table, t->user);
        const char *reader = get(t->readers, table);
        Finding *step =
            finding_new("undo-table-tracking", _("ctsync turned on Change Tracking for %s."), name);
        finding_advice(finding_entity(step, name),
                       _("Turning it off discards the changes that were not read yet."));
        if (!undo(t, &change, get(tracked, table),
                  reader ? reader : get(t->readers, &(Securable){ .schema = table->schema }), step) &&
            !*remaining)
            *remaining = g_steal_pointer(&name);
    }
    return true;
}

static void undo_database(Teardown *t, const char *remaining)
{
    g_auto(Change) tracking = change_track_database(t->config->source.database, 0);
    undo(t, &tracking, t->database.tracked, remaining,
         finding_new("undo-database-tracking", _("ctsync turned on Change Tracking for the database.")));
    g_auto(Change) snapshots = change_allow_snapshots(t->config);
    Finding *step = finding_new("undo-snapshot-isolation", _("ctsync turned on snapshot isolation."));
    finding_advice(
        step, _("An application that has begun to use SNAPSHOT transactions since then fails without it."));
    undo(t, &snapshots, t->database.snapshot_allowed, t->neighbour, step);
}

static void undo_grants_on(Teardown *t, const Securable *on, bool user_goes)
{
    for (Right right = RIGHT_SELECT; right <= RIGHT_VIEW_CHANGES; right++) {
        g_auto(Change) change = change_grant(right, on, t->user);
        if (user_goes && !notes_find(t->notes, &change.note))
            continue;
        g_autofree char *name = on->table ? table_name_format(on->schema, on->table) : g_strdup(on->schema);
        undo(t, &change, grants_hold(t->grants, t->user, right_name(right), on), get(t->sharers, on),
             finding_new("undo-grant", _("ctsync granted %s on %s."), right_name(right), name));
    }
}

static void undo_grants(Teardown *t, bool user_goes)
{
    g_autoptr(GHashTable) schemas = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < t->tables->len; i++) {
        const Securable *table = &g_array_index(t->tables, Securable, i);
        undo_grants_on(t, table, user_goes);
        if (g_hash_table_add(schemas, (char *)table->schema))
            undo_grants_on(t, &(Securable){ .schema = table->schema }, user_goes);
    }
}

static void undo_usage(Teardown *t)
{
    for (guint i = 0; i < t->notes->usages->len; i++) {
        const Usage *usage = &g_array_index(t->notes->usages, Usage, i);
        if (!usage->own)
            continue;
        g_autofree char *name = table_name_format(usage->table.schema, usage->table.table);
        Finding *step = finding_new("undo-usage", _("The pipeline no longer uses %s."), name);
        Note note = { NOTE_PIPELINE, usage->table, t->config->name };
        findings_add(t->findings, SEVERITY_TIP,
                     finding_fix(finding_entity(step, name), FIX_ON_SOURCE, tsql_drop_note(&note)));
    }
}

/* Another pipeline that has noted this login, or else a table of one that has not. */
static char *find_other_use_of_user(const Teardown *t)
{
    if (get(t->sharers, &whole_database))
        return g_strdup(get(t->sharers, &whole_database));
    for (guint i = 0; i < t->grants->all->len; i++) {
        const Grant *grant = &g_array_index(t->grants->all, Grant, i);
        if (grant->on.table && same_name(grant->user, t->user) && !get(t->in_scope, &grant->on))
            return table_name_format(grant->on.schema, grant->on.table);
    }
    return NULL;
}

static void undo_login(Teardown *t, const char *needed_by)
{
    const char *login = t->config->source.user;
    g_auto(Change) change = change_create_login(login, true);
    const char *noted_sid = notes_find(t->notes, &change.note);
    g_autofree char *database = NULL;
    if (t->account.sid && noted_sid && g_ascii_strcasecmp(noted_sid, t->account.sid) != 0) {
        keep(t, &change,
             finding_new("kept-unnoted", _("This stays, since ctsync created another login of that name.")));
        return;
    }
    if (t->account.sid && noted_sid && !needed_by &&
        !(t->database.sees_everything && source_find_other_user(t->source, login, &database, NULL))) {
        keep(t, &change,
             finding_new("kept-unseen",
                         _("ctsync created the login %s, but cannot see whether other databases use "
                           "it. Drop it if none does."),
                         login));
        return;
    }
    undo(t, &change, t->account.sid != NULL, needed_by ? needed_by : database,
         finding_new("undo-login", _("ctsync created the login %s."), login));
}

static bool plan(Teardown *t, Finding **why)
{
    g_autofree char *remaining = NULL;
    if (!undo_tables(t, &remaining, why))
        return false;
    undo_database(t, remaining);

    g_auto(Change) user = change_create_user(t->user, t->account.contained);
    g_autofree char *needed_by = find_other_use_of_user(t);
    undo_grants(t, !needed_by && notes_find(t->notes, &user.note));
    undo_usage(t);
    bool user_gone = undo(t, &user, t->account.user && !t->account.owner, needed_by,
                          finding_new("undo-user", _("ctsync created the user %s."), t->user));
    if (!t->account.contained && !source_is_azure_database(t->source))
        undo_login(t, user_gone ? NULL : t->config->source.database);
    return true;
}

GPtrArray *check_teardown(Source *source, const Config *config, const GPtrArray *entities, Finding **why)
{
    g_auto(Survey) survey = { 0 };
    g_auto(Account) account = { 0 };
    if (!survey_take(&survey, source, entities, why) ||
        !source_read_account(source, config->source.user, &account, why))
        return NULL;
    const char *user = account.user ? account.user : config->source.user;
    g_autoptr(Notes) notes = source_read_notes(source, config->name, why);
    g_autoptr(Grants) grants = notes ? source_read_grants(source, user, why) : NULL;
    if (!grants)
        return NULL;

    g_autoptr(GArray) tables = g_array_new(FALSE, FALSE, sizeof(Securable));
    g_autoptr(GHashTable) in_scope = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) readers = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) sharers = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GPtrArray) findings = findings_new();
    Teardown t = { source, config,   survey.database, account, user, notes,   grants,
                   tables, in_scope, readers,         sharers, NULL, findings };
    find_users(&t, &survey);
    return plan(&t, why) ? g_steal_pointer(&findings) : NULL;
}
