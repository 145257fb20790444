#include "ui/wizard/draft.h"

#include "checks/fixes.h"
#include "common/text.h"
#include "config/names.h"

#include <string.h>

void administrator_set(Administrator *admin, const char *user, const char *password)
{
    if (admin->password)
        explicit_bzero(admin->password, strlen(admin->password));
    text_replace(&admin->user, g_strdup(user));
    text_replace(&admin->password, g_strdup(password));
}

void draft_init(Draft *draft, const Config *config, const Config *original)
{
    *draft = (Draft){ config_copy(config), config_copy(original), .password_policy = true };
    const char *password, *user = admin_from_environment(FIX_ON_SOURCE, &password);
    administrator_set(&draft->source_admin, user, password);
    user = admin_from_environment(FIX_ON_TARGET, &password);
    administrator_set(&draft->target_admin, user, password);
    endpoint_resolve_password(&draft->config->source, NULL);
    endpoint_resolve_password(&draft->config->target, NULL);
}

void draft_copy(Draft *into, const Draft *from)
{
    *into = (Draft){ config_copy(from->config), config_ref(from->original),
                     .password_policy = from->password_policy };
    administrator_set(&into->source_admin, from->source_admin.user, from->source_admin.password);
    administrator_set(&into->target_admin, from->target_admin.user, from->target_admin.password);
}

void draft_clear(Draft *draft)
{
    config_unref(draft->config);
    config_unref(draft->original);
    administrator_set(&draft->source_admin, NULL, NULL);
    administrator_set(&draft->target_admin, NULL, NULL);
}

const Administrator *draft_administrator(const Draft *draft, FixKind kind)
{
    return kind == FIX_ON_TARGET ? &draft->target_admin : &draft->source_admin;
}

EntityConfig *config_find_entity(const Config *config, const char *name)
{
    FOR_EACH(EntityConfig *, entity, config->entities)
        if (g_str_equal(entity->name, name))
            return entity;
    return NULL;
}

void config_drop_entity(Config *config, const char *name)
{
    g_autofree char *schema = NULL, *table = NULL;
    if (table_name_parse(name, &schema, &table, NULL) && config_matches(config, schema, table)) {
        guint count = config->exclude ? g_strv_length(config->exclude) : 0;
        config->exclude = g_renew(char *, config->exclude, count + 2);
        config->exclude[count] = table_pattern_format(schema, table);
        config->exclude[count + 1] = NULL;
    }
    g_ptr_array_remove(config->entities, config_find_entity(config, name));
}
