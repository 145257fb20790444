#include "config/config.h"

#include "config/names.h"

const char *const tls_names[] = { "verify", "trust", "off", NULL };
const char *const existing_names[] = { "refuse", "merge", "mirror", "empty", NULL };
const char *const speed_names[] = { "standard", "faster", "custom", NULL };
const char *const write_names[] = { "standard", "bulk", NULL };

Speed speed_preset(SpeedPreset preset)
{
    bool faster = preset == SPEED_FASTER;
    return (Speed){
        .preset = preset, .readers = faster ? 2 : 1, .writers = faster ? 4 : 2, .copy_method = WRITE_BULK
    };
}

ColumnConfig *column_config_new(const char *name)
{
    ColumnConfig *column = g_new0(ColumnConfig, 1);
    column->name = g_strdup(name);
    return column;
}

static void column_config_free(ColumnConfig *column)
{
    g_free(column->name);
    g_free(column->target);
    g_free(column->type);
    g_free(column);
}

static void *column_copy(const void *original, void *unused G_GNUC_UNUSED)
{
    const ColumnConfig *from = original;
    ColumnConfig *column = column_config_new(from->name);
    column->target = g_strdup(from->target);
    column->type = g_strdup(from->type);
    column->allow_loss = from->allow_loss;
    return column;
}

static EntityConfig *entity_defaults(void)
{
    EntityConfig *entity = g_new0(EntityConfig, 1);
    entity->columns = g_ptr_array_new_with_free_func((GDestroyNotify)column_config_free);
    entity->initial_version = -1;
    entity->speed = speed_preset(SPEED_STANDARD);
    return entity;
}

EntityConfig *entity_config_new(const Config *config, const char *schema, const char *table)
{
    EntityConfig *entity = entity_config_copy(config->defaults);
    entity->schema = g_strdup(schema);
    entity->table = g_strdup(table);
    entity->name = table_name_format(schema, table);
    return entity;
}

EntityConfig *entity_config_copy(const EntityConfig *entity)
{
    EntityConfig *copy = g_memdup2(entity, sizeof *entity);
    copy->schema = g_strdup(entity->schema);
    copy->table = g_strdup(entity->table);
    copy->name = g_strdup(entity->name);
    copy->target = g_strdup(entity->target);
    copy->exclude_columns = g_strdupv(entity->exclude_columns);
    copy->columns = g_ptr_array_copy(entity->columns, column_copy, NULL);
    copy->filter = g_strdup(entity->filter);
    copy->soft_delete = g_strdup(entity->soft_delete);
    copy->key = g_strdupv(entity->key);
    return copy;
}

void entity_config_free(EntityConfig *entity)
{
    if (!entity)
        return;
    g_free(entity->schema);
    g_free(entity->table);
    g_free(entity->name);
    g_free(entity->target);
    g_strfreev(entity->exclude_columns);
    g_ptr_array_unref(entity->columns);
    g_free(entity->filter);
    g_free(entity->soft_delete);
    g_strfreev(entity->key);
    g_free(entity);
}

Config *config_new(void)
{
    Config *config = g_atomic_rc_box_new(Config);
    *config = (Config){
        .source = { .group = "source",
                    .port = SOURCE_DEFAULT_PORT,
                    .timeout_seconds = DEFAULT_TIMEOUT_SECONDS },
        .target = { .group = "target",
                    .port = TARGET_DEFAULT_PORT,
                    .timeout_seconds = DEFAULT_TIMEOUT_SECONDS },
        .entities = g_ptr_array_new_with_free_func((GDestroyNotify)entity_config_free),
        .defaults = entity_defaults(),
        .snapshot_isolation = true,
        .query_parallelism = 4,
        .max_concurrency = 8,
        .max_concurrent_copies = 2,
    };
    return config;
}

static void *copy_entity(const void *entity, void *unused G_GNUC_UNUSED)
{
    return entity_config_copy(entity);
}

Config *config_copy(const Config *config)
{
    Config *copy = g_atomic_rc_box_new(Config);
    *copy = *config;
    copy->path = g_strdup(config->path);
    copy->name = g_strdup(config->name);
    copy->note = g_strdup(config->note);
    endpoint_copy(&copy->source, &config->source);
    endpoint_copy(&copy->target, &config->target);
    copy->entities = g_ptr_array_copy(config->entities, copy_entity, NULL);
    copy->include = g_strdupv(config->include);
    copy->exclude = g_strdupv(config->exclude);
    copy->defaults = entity_config_copy(config->defaults);
    copy->log_file = g_strdup(config->log_file);
    copy->metrics_file = g_strdup(config->metrics_file);
    copy->alert_command = g_strdupv(config->alert_command);
    return copy;
}

Config *config_ref(Config *config)
{
    return g_atomic_rc_box_acquire(config);
}

static void config_clear(void *data)
{
    Config *config = data;
    g_free(config->path);
    g_free(config->name);
    g_free(config->note);
    endpoint_clear(&config->source);
    endpoint_clear(&config->target);
    g_ptr_array_unref(config->entities);
    g_strfreev(config->include);
    g_strfreev(config->exclude);
    entity_config_free(config->defaults);
    g_free(config->log_file);
    g_free(config->metrics_file);
    g_strfreev(config->alert_command);
}

void config_unref(Config *config)
{
    if (config)
        g_atomic_rc_box_release_full(config, config_clear);
}

static bool any_matches(GStrv patterns, const char *schema, const char *table)
{
    for (; patterns && *patterns; patterns++)
        if (table_name_matches(*patterns, schema, table))
            return true;
    return false;
}

bool config_matches(const Config *config, const char *schema, const char *table)
{
    return any_matches(config->include, schema, table) && !any_matches(config->exclude, schema, table);
}
