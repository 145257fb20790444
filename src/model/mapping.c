#include "model/mapping.h"

#include "common/charset.h"
#include "common/text.h"
#include "config/names.h"
#include "target/mysql/naming.h"
#include "target/mysql/row_size.h"

#include <glib/gi18n.h>
#include <string.h>

typedef struct {
    Mapping *mapping;
    const Flavor *flavor;
    GHashTable *excluded; /* of Column */
    GHashTable *settings; /* Column to ColumnConfig */
    NameSet *names;
} Builder;

static void builder_clear(Builder *builder)
{
    mapping_unref(builder->mapping);
    g_hash_table_unref(builder->excluded);
    g_hash_table_unref(builder->settings);
    g_hash_table_unref(builder->names);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Builder, builder_clear)

static void field_free(void *data)
{
    Field *field = data;
    g_free(field->name);
    g_free(field->type);
    g_free(field);
}

static void mapping_clear(void *data)
{
    Mapping *mapping = data;
    g_free(mapping->entity);
    g_free(mapping->target);
    g_free(mapping->filter);
    g_free(mapping->soft_delete);
    g_ptr_array_unref(mapping->fields);
    g_ptr_array_unref(mapping->key);
    table_unref(mapping->table);
}

Mapping *mapping_ref(Mapping *mapping)
{
    return g_atomic_rc_box_acquire(mapping);
}

void mapping_unref(Mapping *mapping)
{
    if (mapping)
        g_atomic_rc_box_release_full(mapping, mapping_clear);
}

char *mapping_default_target(const char *schema, const char *table)
{
    g_autofree char *name =
        g_ascii_strcasecmp(schema, "dbo") == 0 ? g_strdup(table) : g_strconcat(schema, "_", table, NULL);
    return name_for_table(name);
}

int mapping_find_column(const Mapping *mapping, const Column *column)
{
    for (guint i = 0; i < mapping->fields->len; i++)
        if (mapping_field(mapping, i)->column == column)
            return (int)i;
    return -1;
}

void mapping_remove_column(Mapping *mapping, const Column *column)
{
    for (int i; (i = mapping_find_column(mapping, column)) >= 0;) {
        g_ptr_array_remove_index(mapping->fields, (guint)i);
        mapping->fold_field -= mapping->fold_field > i;
    }
}

void field_set_type(Field *field, const TargetType *type)
{
    field->to = *type;
    text_replace(&field->type, target_type_declaration(type));
    if (type->kind == TO_INTEGER || type->kind == TO_DECIMAL)
        field->kind = CELL_NUMBER;
    else if (type->kind == TO_FLOAT || type->kind == TO_DOUBLE)
        field->kind = CELL_FLOAT;
    else
        field->kind = type->kind == TO_BIT || target_type_is_bytes(type) ? CELL_BYTES : CELL_TEXT;
}

static const char *collation_for(const Field *field, const Flavor *flavor)
{
    if (field->of_key)
        return flavor->mariadb ? "utf8mb4_nopad_bin" : "utf8mb4_0900_bin";
    const char *source = field->column->collation;
    if (!source || strstr(source, "_BIN"))
        return "utf8mb4_bin";
    bool by_case = strstr(source, "_CS"), by_accent = !strstr(source, "_AI");
    if (!flavor->mariadb)
        return by_case ? "utf8mb4_0900_as_cs" : by_accent ? "utf8mb4_0900_as_ci" : "utf8mb4_0900_ai_ci";
    if (flavor->version < 101001)
        return by_case ? "utf8mb4_bin" : "utf8mb4_unicode_520_ci";
    return by_case ? "utf8mb4_uca1400_as_cs" : by_accent ? "utf8mb4_uca1400_as_ci" : "utf8mb4_uca1400_ai_ci";
}

static const Column *named_column(const Mapping *mapping, const char *name, Finding **why)
{
    const Column *column = table_find_column(mapping->table, name);
    if (!column)
        fail(why,
             finding_advice(finding_new(FINDING_COLUMN_UNKNOWN,
                                        _("The configuration names the column %s, which %s does not have."),
                                        name, mapping->entity),
                            _("Correct the name in the configuration, or remove it there.")));
    return column;
}

static bool read_settings(Builder *builder, const EntityConfig *config, Finding **why)
{
    for (char **name = config->exclude_columns; name && *name; name++) {
        const Column *column = named_column(builder->mapping, *name, why);
        if (!column)
            return false;
        g_hash_table_add(builder->excluded, (void *)column);
    }
    for (guint i = 0; config->columns && i < config->columns->len; i++) {
        ColumnConfig *setting = config->columns->pdata[i];
        const Column *column = named_column(builder->mapping, setting->name, why);
        if (!column)
            return false;
        if (!g_hash_table_contains(builder->excluded, column))
            g_hash_table_insert(builder->settings, (void *)column, setting);
    }
    return true;
}

static bool choose_key(Builder *builder, const EntityConfig *config, Finding **why)
{
    Mapping *mapping = builder->mapping;
    const Index *primary = table_primary_key(mapping->table);
    for (char **name = config->key; name && *name; name++) {
        const Column *column = named_column(mapping, *name, why);
        if (!column)
            return false;
        if (!g_ptr_array_find(mapping->key, column, NULL))
            g_ptr_array_add(mapping->key, (void *)column);
    }
    mapping->logical_key = mapping->key->len > 0;
    if (!mapping->logical_key && primary)
        g_ptr_array_extend(mapping->key, primary->columns, NULL, NULL);
    if (!mapping->key->len)
        return fail(why, finding_new(FINDING_NO_PRIMARY_KEY, _("%s has no primary key."), mapping->entity));

    for (guint i = 0; i < mapping->key->len; i++) {
        const Column *column = mapping->key->pdata[i];
        if (g_hash_table_contains(builder->excluded, column))
            return fail(why, finding_advice(finding_new(FINDING_KEY_EXCLUDED,
                                                        _("The column %s is part of the key of %s, so it "
                                                          "cannot be left out."),
                                                        column->name, mapping->entity),
                                            _("Remove it from exclude_columns.")));
        if (source_type(column).opaque)
            return fail(why, finding_advice(finding_new(FINDING_KEY_NOT_COMPARABLE,
                                                        _("SQL Server cannot compare the column %s of %s, so "
                                                          "it cannot be part of a key."),
                                                        column->name, mapping->entity),
                                            _("Name other columns as the key.")));
    }
    return true;
}

static bool refuse_name(const char *name, Finding **why)
{
    return fail(
        why, finding_advice(
                 finding_new(FINDING_TARGET_NAME, _("The name \"%s\" cannot be used in the target."), name),
                 _("Choose a name of at most 64 characters that is not taken, has no emoji and does "
                   "not end in a space. Names that begin with _ctsync_ are reserved.")));
}

/* Names from the configuration are never altered, and never push a column off its own name. */
static bool reserve_names(Builder *builder, Finding **why)
{
    const Mapping *mapping = builder->mapping;
    g_autoptr(NameSet) natural = name_set_new();
    g_autoptr(GPtrArray) chosen = g_ptr_array_new();
    if (mapping->soft_delete)
        g_ptr_array_add(chosen, mapping->soft_delete);
    for (guint i = 0; i < mapping->table->columns->len; i++) {
        const Column *column = mapping->table->columns->pdata[i];
        const ColumnConfig *setting = g_hash_table_lookup(builder->settings, column);
        if (setting && setting->target)
            g_ptr_array_add(chosen, setting->target);
        else if (!g_hash_table_contains(builder->excluded, column))
            name_set_add(natural, column->name);
    }
    name_set_add(builder->names, part_suffix(PART_HASH));
    name_set_add(builder->names, part_suffix(PART_FOLD));
    for (guint i = 0; i < chosen->len; i++) {
        const char *name = chosen->pdata[i];
        if (!name_fits_column(name) || !name_set_add(natural, name) || !name_set_add(builder->names, name))
            return refuse_name(name, why);
    }
    return name_fits_table(mapping->target) || refuse_name(mapping->target, why);
}

static bool check_readable(const Field *field, const char *entity, Finding **why)
{
    const Column *column = field->column;
    Finding *finding = NULL;
    if (column->encrypted)
        finding = finding_new(FINDING_COLUMN_ENCRYPTED,
                              _("The column %s of %s uses Always Encrypted, so ctsync would get only "
                                "ciphertext."),
                              column->name, entity);
    else if (field->from.family == FAMILY_UNKNOWN)
        finding = finding_new(FINDING_TYPE_UNSUPPORTED,
                              _("The column %s of %s has the type %s, which ctsync cannot read."),
                              column->name, entity, column->type_name);
    else if (field->from.family == FAMILY_TEXT && !field->charset)
        finding = finding_new(FINDING_TYPE_UNSUPPORTED,
                              _("The column %s of %s uses code page %d, which this system cannot decode."),
                              column->name, entity, column->code_page);
    return !finding ||
           fail(why, finding_advice(finding, _("Add \"%s\" to the entity's exclude_columns."), column->name));
}

static bool choose_type(Field *field, const ColumnConfig *setting, const Flavor *flavor, TargetType *type,
                        Finding **why)
{
    g_autofree char *how = NULL;
    Fit fit = type_judge(field->column, setting->type, &how);
    *type = target_type_parse(setting->type);
    field->chosen = true;
    if (type->scale > MYSQL_MAX_SCALE && !flavor->mariadb) {
        fit = FIT_NEVER;
        text_replace(&how, g_strdup(_("MySQL's DECIMAL holds only 30 decimals.")));
    }
    if (fit == FIT_EXACT || (fit != FIT_NEVER && field->lossy))
        return true;

    g_autofree char *proposal = type_proposal(field->column);
    const char *name = field->column->name;
    if (fit == FIT_NEVER)
        return fail(why, finding_advice(finding_new(FINDING_TYPE_UNUSABLE,
                                                    _("The type chosen for the column %s cannot be used. %s"),
                                                    name, how),
                                        _("Choose another type, such as %s."), proposal));
    Finding *loss = finding_new(FINDING_TYPE_LOSES_DATA,
                                _("The type chosen for the column %s loses data. %s"), name, how);
    return fail(why,
                field->of_key
                    ? finding_advice(loss, _("A key must stay exact. Choose a type such as %s."), proposal)
                    : finding_advice(loss,
                                     _("Choose a type such as %s, or agree to the loss with "
                                       "allow_loss = true on that column."),
                                     proposal));
}

static Field *add_field(Mapping *mapping, const Field *model, char *name, const TargetType *type)
{
    Field *field = g_memdup2(model, sizeof *model);
    field->name = name;
    field_set_type(field, type);
    g_ptr_array_add(mapping->fields, field);
    return field;
}

static void add_companions(Builder *builder, const Field *value)
{
    for (Part part = PART_VALUE; part < PART_HASH; part++) {
        if (!part_is_companion_of(part, &value->from))
            continue;
        bool of_key = value->of_key && part != PART_OFFSET;
        Field model = { .column = value->column,
                        .from = value->from,
                        .part = part,
                        .invisible = true,
                        .of_key = of_key,
                        .primary = of_key,
                        .nullable = !of_key };
        g_autofree char *name = g_strconcat(value->name, part_suffix(part), NULL);
        TargetType type = type_default(&value->from, part);
        add_field(builder->mapping, &model, name_set_claim(builder->names, name), &type);
    }
}

static bool add_column(Builder *builder, const Column *column, Finding **why)
{
    Mapping *mapping = builder->mapping;
    const ColumnConfig *setting = g_hash_table_lookup(builder->settings, column);
    /* A column that is left out still takes its name, so that leaving it out renames no other. */
    g_autofree char *name =
        setting && setting->target ? g_strdup(setting->target) : name_set_claim(builder->names, column->name);
    if (g_hash_table_contains(builder->excluded, column))
        return true;

    Field model = { .column = column, .from = source_type(column) };
    model.of_key = model.primary = g_ptr_array_find(mapping->key, column, NULL);
    model.nullable = column->nullable && !model.of_key;
    model.lossy = setting && setting->allow_loss && !model.of_key;
    if (model.from.family == FAMILY_TEXT)
        model.charset = charset_find(model.from.wide ? CODE_PAGE_UTF16 : column->code_page);
    TargetType type = type_default(&model.from, PART_VALUE);
    if (!check_readable(&model, mapping->entity, why) ||
        (setting && setting->type && !choose_type(&model, setting, builder->flavor, &type, why)))
        return false;
    if (!*type.collation || (model.of_key && model.chosen))
        target_type_collate(&type, collation_for(&model, builder->flavor));

    const Field *value = add_field(mapping, &model, g_steal_pointer(&name), &type);
    if (!value->lossy)
        add_companions(builder, value);
    return true;
}

static void add_derived(Mapping *mapping, Part part)
{
    Field model = { .part = part,
                    .invisible = true,
                    .of_key = true,
                    .primary = part == PART_HASH,
                    .nullable = part == PART_FOLD };
    TargetType type = type_default(&model.from, part);
    add_field(mapping, &model, g_strdup(part_suffix(part)), &type);
}

static void complete_key(Mapping *mapping)
{
    int64_t bytes = 0, parts = 0;
    bool loose = false, large = false;
    for (guint i = 0; i < mapping->fields->len; i++) {
        const Field *field = mapping_field(mapping, i);
        if (!field->of_key)
            continue;
        parts++;
        bytes += target_type_bytes(&field->to);
        large |= target_type_is_large(&field->to);
        loose |= field->from.family == FAMILY_TEXT || field->from.family == FAMILY_VARIANT ||
                 (field->from.family == FAMILY_BINARY && !field->from.padded);
    }
    if (large || bytes > INDEX_MAX_BYTES || parts > INDEX_MAX_PARTS) {
        for (guint i = 0; i < mapping->fields->len; i++)
            ((Field *)mapping->fields->pdata[i])->primary = false;
        add_derived(mapping, PART_HASH);
    }
    if (loose) {
        mapping->fold_field = (int)mapping->fields->len;
        add_derived(mapping, PART_FOLD);
    }
}

static bool fit_row(Mapping *mapping, Finding **why)
{
    guint count = mapping->fields->len, needed = count + (mapping->soft_delete != NULL);
    if (needed > MAPPING_MAX_FIELDS)
        return fail(why, finding_advice(finding_new(FINDING_TABLE_TOO_WIDE,
                                                    _("%s needs %u columns in MySQL, which allows %d."),
                                                    mapping->entity, needed, MAPPING_MAX_FIELDS),
                                        _("Leave some columns out with exclude_columns.")));
    g_autofree RowColumn *columns = g_new(RowColumn, count);
    for (guint i = 0; i < count; i++) {
        const Field *field = mapping_field(mapping, i);
        columns[i] = (RowColumn){ field->to, field->primary,
                                  field->part == PART_VALUE && !field->primary && !field->chosen };
    }
    if (!row_size_fit(columns, count))
        return fail(why,
                    finding_advice(finding_new(FINDING_TABLE_TOO_WIDE,
                                               _("A full row of %s does not fit in a MySQL row, even with "
                                                 "its long columns stored apart."),
                                               mapping->entity),
                                   _("Leave some columns out with exclude_columns. A row holds about 190 "
                                     "text columns.")));
    for (guint i = 0; i < count; i++)
        field_set_type(mapping->fields->pdata[i], &columns[i].type);
    return true;
}

static bool build(Builder *builder, const EntityConfig *config, Finding **why)
{
    const Table *table = builder->mapping->table;
    if (!read_settings(builder, config, why) || !choose_key(builder, config, why) ||
        !reserve_names(builder, why))
        return false;
    for (guint i = 0; i < table->columns->len; i++)
        if (!add_column(builder, table->columns->pdata[i], why))
            return false;
    complete_key(builder->mapping);
    return fit_row(builder->mapping, why);
}

Mapping *mapping_new(Table *table, const EntityConfig *config, const Flavor *flavor, Finding **why)
{
    Mapping *mapping = g_atomic_rc_box_new0(Mapping);
    mapping->entity = table_name_format(table->schema, table->name);
    mapping->table = table_ref(table);
    mapping->target =
        config->target ? g_strdup(config->target) : mapping_default_target(table->schema, table->name);
    if (flavor->folds_case)
        text_replace(&mapping->target, name_folded(mapping->target));
    mapping->fields = g_ptr_array_new_with_free_func(field_free);
    mapping->key = g_ptr_array_new();
    mapping->fold_field = -1;
    mapping->filter = g_strdup(config->filter);
    mapping->soft_delete = g_strdup(config->soft_delete);

    g_auto(Builder) builder = { mapping, flavor, g_hash_table_new(NULL, NULL), g_hash_table_new(NULL, NULL),
                                name_set_new() };
    Finding *refusal = NULL;
    if (build(&builder, config, &refusal))
        return mapping_ref(mapping);
    fail(why, finding_entity(refusal, mapping->entity));
    return NULL;
}
