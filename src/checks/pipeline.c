#include "checks/pipeline.h"

#include "checks/entities.h"
#include "config/names.h"
#include "source/sqlserver/catalog.h"
#include "source/sqlserver/ct/marks.h"
#include "source/sqlserver/ct/retention.h"
#include "source/sqlserver/setup/context.h"
#include "source/sqlserver/setup/setup.h"
#include "target/mysql/state.h"

#include <glib/gi18n.h>

static bool matches_any(const char *pattern, const GPtrArray *listings)
{
    for (guint i = 0; i < listings->len; i++) {
        const TableListing *listing = listings->pdata[i];
        if (!listing->is_view && table_name_matches(pattern, listing->schema, listing->name))
            return true;
    }
    return false;
}

static bool holds_several(const char *pattern, const GPtrArray *listings)
{
    g_auto(GStrv) pieces = table_pattern_pieces(pattern);
    for (char **piece = pieces; piece && *piece; piece++)
        if ((*piece)[strspn(*piece, "*?")] && matches_any(*piece, listings))
            return true;
    return false;
}

static bool matches_unquoted(const char *pattern, const GPtrArray *listings)
{
    g_auto(GStrv) parts = g_strsplit_set(pattern, "[]\"'`", -1);
    g_autofree char *plain = g_strdelimit(g_strjoinv("", parts), "%", '*');
    return matches_any(plain, listings);
}

/* A name may hold any character, so only the tables can tell that a text was meant otherwise. */
static bool check_exclude(const char *pattern, const GPtrArray *listings, Finding **why)
{
    if (matches_any(pattern, listings))
        return true;
    if (matches_unquoted(pattern, listings))
        return fail(
            why, finding_advice(
                     finding_new(
                         FINDING_PATTERN_SLIP,
                         _("\"%s\" in exclude matches no table, but would without its brackets or quotes."),
                         pattern),
                     _("Leave them out, and write * for any text.")));
    if (!holds_several(pattern, listings))
        return true;
    Finding *finding = finding_new(
        FINDING_PATTERN_SLIP,
        _("\"%s\" in exclude matches no table, and looks like several names in one text."), pattern);
    return fail(why,
                finding_advice(finding, _("Give each its own quotes. If it is one name, put it in brackets, "
                                          "or write ? for each space or comma.")));
}

GPtrArray *pipeline_entities(Source *source, const Config *config, Finding **why)
{
    g_autoptr(GPtrArray) entities = g_ptr_array_new_with_free_func((GDestroyNotify)entity_config_free);
    for (guint i = 0; i < config->entities->len; i++)
        g_ptr_array_add(entities, entity_config_copy(config->entities->pdata[i]));
    if (!source || !config->include || !*config->include)
        return g_steal_pointer(&entities);
    g_autoptr(GPtrArray) listings = source_list_tables(source, why);
    if (!listings)
        return NULL;
    for (char **pattern = config->exclude; pattern && *pattern; pattern++)
        if (!check_exclude(*pattern, listings, why))
            return NULL;

    /* A listed name means the table of that spelling, or else the one in another letter case. */
    g_autoptr(GHashTable) spellings = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < listings->len; i++) {
        const TableListing *listing = listings->pdata[i];
        g_hash_table_add(spellings, table_name_format(listing->schema, listing->name));
    }
    g_autoptr(GHashTable) misspelled = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < entities->len; i++) {
        const char *name = ((const EntityConfig *)entities->pdata[i])->name;
        if (!g_hash_table_remove(spellings, name))
            g_hash_table_add(misspelled, g_utf8_casefold(name, -1));
    }
    for (guint i = 0; i < listings->len; i++) {
        const TableListing *listing = listings->pdata[i];
        g_autofree char *name = table_name_format(listing->schema, listing->name);
        g_autofree char *folded = g_utf8_casefold(name, -1);
        if (!listing->is_view && g_hash_table_contains(spellings, name) &&
            !g_hash_table_contains(misspelled, folded) &&
            config_matches(config, listing->schema, listing->name))
            g_ptr_array_add(entities, entity_config_new(config, listing->schema, listing->name));
    }
    return g_steal_pointer(&entities);
}

void pipeline_add_vanished(GPtrArray *entities, const Config *config, const GPtrArray *records)
{
    g_autoptr(GHashTable) known = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < entities->len; i++)
        g_hash_table_add(known, g_utf8_casefold(((const EntityConfig *)entities->pdata[i])->name, -1));
    for (guint i = 0; i < records->len; i++) {
        const EntityRecord *record = records->pdata[i];
        g_autofree char *schema = NULL, *table = NULL;
        if (g_hash_table_add(known, g_utf8_casefold(record->entity, -1)) &&
            table_name_parse(record->entity, &schema, &table, NULL) && config_matches(config, schema, table))
            g_ptr_array_add(entities, entity_config_new(config, schema, table));
    }
}

/* Only tips: a pattern may be meant for later tables, and setup grants nothing on what is excluded. */
static void list_unmatched(GPtrArray *findings, const char *setting, GStrv patterns,
                           const GPtrArray *listings, bool sees_everything)
{
    for (; patterns && *patterns; patterns++) {
        if (matches_any(*patterns, listings))
            continue;
        Finding *finding = finding_new(FINDING_PATTERN_UNMATCHED,
                                       _("The pattern \"%s\" in %s matches no table that the login sees."),
                                       *patterns, setting);
        finding_advice(finding, "%s",
                       sees_everything
                           ? _("Correct it, unless it is meant for tables that come later.")
                           : _("Check its spelling. It may still be right, since the login sees only "
                               "the tables on which it has a right."));
        findings_add(findings, SEVERITY_TIP, finding);
    }
}

static bool check_patterns(GPtrArray *findings, Source *source, const Config *config, bool sees_everything,
                           Finding **why)
{
    if (!config->include && !config->exclude)
        return true;
    g_autoptr(GPtrArray) listings = source_list_tables(source, why);
    if (!listings)
        return false;
    list_unmatched(findings, "include", config->include, listings, sees_everything);
    list_unmatched(findings, "exclude", config->exclude, listings, sees_everything);
    return true;
}

static bool check_source(GPtrArray *findings, Source *source, const Config *config, Finding **why)
{
    g_ptr_array_extend_and_steal(findings, check_source_server(source));
    DatabaseState database;
    if (!source_read_database(source, &database, why))
        return false;
    g_ptr_array_add(findings, finding_guarantee(config, database.snapshot_allowed));
    Finding *cleanup = check_cleanup(source, config, &database);
    if (cleanup)
        g_ptr_array_add(findings, cleanup);
    GPtrArray *needless = check_needless_rights(source, config, why);
    if (needless)
        g_ptr_array_extend_and_steal(findings, needless);
    return needless && check_patterns(findings, source, config, database.sees_everything, why);
}

/* A server that is away is worth waiting for, but to a check it is an error like any other. */
static void add_failure(GPtrArray *findings, Finding **failure)
{
    Finding *finding = *failure;
    if (finding->advice && (finding_is(finding, FINDING_SOURCE_LOGIN_FAILED) ||
                            finding_is(finding, FINDING_TARGET_LOGIN_FAILED)))
        finding_advice(finding, "%s %s", finding->advice,
                       _("If the login does not exist yet, ctsync setup creates it."));
    findings_add_once(findings, finding_severity(g_steal_pointer(failure), SEVERITY_ERROR));
}

GPtrArray *check_pipeline(const Config *config, Cancel *cancel)
{
    GPtrArray *findings = findings_new();
    Finding *failure = NULL;
    FeedHead clock;
    g_autoptr(Source) source = source_connect_reader(&config->source, "check", cancel, &clock, &failure);
    if (!source || !check_source(findings, source, config, &failure))
        add_failure(findings, &failure);

    g_autoptr(Target) target = target_connect(&config->target, "check", cancel, &failure);
    GPtrArray *on_target = target ? check_target(target, config, &failure) : NULL;
    bool target_usable = on_target != NULL;
    if (on_target)
        g_ptr_array_extend_and_steal(findings, on_target);
    else
        add_failure(findings, &failure);

    Servers servers = { config, source && source_alive(source) ? source : NULL,
                        target_usable ? target : NULL };
    if (!check_entities(findings, &servers, &failure))
        add_failure(findings, &failure);
    return findings;
}
