#include "ui/wizard/draft.h"

#include "checks/fixes.h"
#include "common/text.h"
#include "config/names.h"

#include <string.h>

static const char purpose[] = "setup";

void administrator_set(Administrator *admin, const char *user, const char *password)
{
    if (admin->password)
        explicit_bzero(admin->password, strlen(admin->password));
    text_replace(&admin->user, g_strdup(user));
    text_replace(&admin->password, g_strdup(password));
}

static void read_environment(Administrator *admin, const char *user_variable, const char *password_variable,
                             const char *usual_user)
{
    const char *user = g_getenv(user_variable), *password = g_getenv(password_variable);
    administrator_set(admin, user && *user ? user : password && *password ? usual_user : NULL, password);
}

void draft_init(Draft *draft, const Config *config)
{
    *draft = (Draft){ .config = config_copy(config), .password_policy = true };
    read_environment(&draft->source_admin, "CTSYNC_ADMIN_USER", "CTSYNC_ADMIN_PASSWORD", "sa");
    read_environment(&draft->target_admin, "CTSYNC_TARGET_ADMIN_USER", "CTSYNC_TARGET_ADMIN_PASSWORD",
                     "root");
    endpoint_resolve_password(&draft->config->source, NULL);
    endpoint_resolve_password(&draft->config->target, NULL);
}

void draft_copy(Draft *into, const Draft *from)
{
    *into = (Draft){ .config = config_copy(from->config), .password_policy = from->password_policy };
    administrator_set(&into->source_admin, from->source_admin.user, from->source_admin.password);
    administrator_set(&into->target_admin, from->target_admin.user, from->target_admin.password);
}

void draft_clear(Draft *draft)
{
    g_clear_pointer(&draft->config, config_unref);
    administrator_set(&draft->source_admin, NULL, NULL);
    administrator_set(&draft->target_admin, NULL, NULL);
}

/* Takes the failure. */
static bool excuse(const Administrator *admin, Finding *failure, Finding **why)
{
    if (admin->user || !finding_has(failure, TRAIT_LOGIN))
        return fail(why, failure);
    finding_free(failure);
    return true;
}

Source *draft_try_source(const Draft *draft, Cancel *cancel, Finding **why)
{
    g_auto(Endpoint) endpoint = { 0 };
    endpoint_as(&endpoint, &draft->config->source, draft->source_admin.user, draft->source_admin.password);
    return endpoint.user && !endpoint.password ? NULL : tds_connect(&endpoint, purpose, cancel, why);
}

bool draft_open_source(const Draft *draft, Cancel *cancel, Source **source, Finding **why)
{
    Finding *failure = NULL;
    *source = draft_try_source(draft, cancel, &failure);
    return !failure || excuse(&draft->source_admin, failure, why);
}

bool draft_open_target(const Draft *draft, Cancel *cancel, Target **target, Finding **why)
{
    const Administrator *admin = &draft->target_admin;
    g_auto(Endpoint) endpoint = { 0 };
    endpoint_as(&endpoint, &draft->config->target, admin->user, admin->password);
    if (admin->user)
        g_clear_pointer(&endpoint.database, g_free); /* it may not exist yet */
    Finding *failure = NULL;
    *target = target_connect(&endpoint, purpose, cancel, &failure);
    return *target || excuse(admin, failure, why);
}

Target *draft_own_target(const Draft *draft, Cancel *cancel, Finding **why)
{
    return target_connect(&draft->config->target, purpose, cancel, why);
}

EntityConfig *config_find_entity(const Config *config, const char *name)
{
    for (guint i = 0; i < config->entities->len; i++) {
        EntityConfig *entity = config->entities->pdata[i];
        if (g_str_equal(entity->name, name))
            return entity;
    }
    return NULL;
}

static void exclude_table(Config *config, const char *schema, const char *table)
{
    guint count = config->exclude ? g_strv_length(config->exclude) : 0;
    config->exclude = g_renew(char *, config->exclude, count + 2);
    config->exclude[count] = table_pattern_format(schema, table);
    config->exclude[count + 1] = NULL;
}

void config_drop_entity(Config *config, const char *name)
{
    g_autofree char *schema = NULL, *table = NULL;
    if (table_name_parse(name, &schema, &table, NULL) && config_matches(config, schema, table))
        exclude_table(config, schema, table);
    g_ptr_array_remove(config->entities, config_find_entity(config, name));
}
