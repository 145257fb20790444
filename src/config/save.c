/* Writes a pipeline file: the settings that differ from their defaults, and those that carry a comment. */
#include "config/comments.h"
#include "config/file.h"
#include "config/keys.h"

#include <errno.h>
#include <glib/gi18n.h>
#include <stdlib.h>
#include <sys/stat.h>

enum { INDENT = 4 };

/* Where in the text the next setting goes. */
typedef struct {
    GString *text;
    Comments *comments;
    const char *folder;
    char *place;
    int indent;
    bool on_one_line;
} Spot;

static void write_keys(const Spot *spot, const Key *keys, const void *object, const void *usual);

static void start_line(const Spot *spot, const char *place)
{
    comments_write(spot->comments, place, false, spot->indent, spot->text);
    g_string_append_printf(spot->text, "%*s", spot->on_one_line ? 0 : spot->indent, "");
}

static void end_line(const Spot *spot, const char *mark)
{
    g_string_append(spot->text, mark);
    g_string_append_c(spot->text, spot->on_one_line ? ' ' : '\n');
}

/* An element of a list has a name, but does not show it. A compact group takes one line unless it has
 * comments. */
static Spot open_nest(const Spot *outer, const char *name, bool named, char bracket, bool compact)
{
    Spot inner = *outer;
    inner.place = comments_place(outer->place, name);
    inner.indent += INDENT;
    inner.on_one_line |= compact && !comments_within(outer->comments, inner.place);
    start_line(outer, inner.place);
    g_string_append_printf(outer->text, "%s%s%c", named ? name : "", named ? " = " : "", bracket);
    end_line(&inner, "");
    return inner;
}

static void close_nest(const Spot *outer, Spot *inner, const char *mark)
{
    comments_write(inner->comments, inner->place, true, inner->indent, inner->text);
    g_string_append_printf(outer->text, "%*s", inner->on_one_line ? 0 : outer->indent, "");
    end_line(outer, mark);
    g_free(inner->place);
}

static bool has_comments(const Spot *spot, const char *name)
{
    g_autofree char *place = comments_place(spot->place, name);
    return comments_within(spot->comments, place);
}

static void write_value(const Spot *spot, const Key *key, const void *object, const void *usual)
{
    g_autofree char *value = key_spell(key, object, spot->folder),
                    *otherwise = key_spell(key, usual, spot->folder);
    if (!value || (g_strcmp0(value, otherwise) == 0 && !has_comments(spot, key->name)))
        return;
    g_autofree char *place = comments_place(spot->place, key->name);
    comments_write(spot->comments, place, true, spot->indent, spot->text);
    start_line(spot, place);
    g_string_append_printf(spot->text, "%s = %s", key->name, value);
    end_line(spot, ";");
}

static void write_custom_speed(const Spot *spot, const Key *key, const Speed *speed, const Speed *usual)
{
    if (usual->preset == SPEED_CUSTOM && keys_agree(speed_keys, speed, usual) &&
        !has_comments(spot, key->name))
        return;
    const Speed standard = speed_preset(SPEED_STANDARD);
    Spot inner = open_nest(spot, key->name, true, '{', true);
    write_keys(&inner, speed_keys, speed, &standard);
    close_nest(spot, &inner, "};");
}

static void write_keys(const Spot *spot, const Key *keys, const void *object, const void *usual)
{
    for (; keys->name; keys++) {
        if (keys->kind == KIND_SPEED && KEY_MEMBER(Speed, keys, object)->preset == SPEED_CUSTOM)
            write_custom_speed(spot, keys, KEY_MEMBER(Speed, keys, object), KEY_MEMBER(Speed, keys, usual));
        else
            write_value(spot, keys, object, usual);
    }
}

static void write_endpoint(const Spot *spot, const char *name, const Key *own_keys, Endpoint endpoint,
                           Endpoint usual)
{
    endpoint.timeout_seconds = endpoint_timeout(&endpoint);
    if (endpoint.instance || !endpoint.port)
        usual.port = 0;
    g_string_append_c(spot->text, '\n');
    Spot inner = open_nest(spot, name, true, '{', false);
    write_keys(&inner, endpoint_keys, &endpoint, &usual);
    write_keys(&inner, own_keys, &endpoint, &usual);
    close_nest(spot, &inner, "};");
}

static void write_columns(const Spot *spot, const GPtrArray *columns)
{
    Spot list = open_nest(spot, "columns", true, '(', false);
    for (guint i = 0; i < columns->len; i++) {
        const ColumnConfig *column = columns->pdata[i];
        Spot inner = open_nest(&list, column->name, false, '{', true);
        write_keys(&inner, column_keys, column, &(ColumnConfig){ 0 });
        close_nest(&list, &inner, i + 1 < columns->len ? "}," : "}");
    }
    close_nest(spot, &list, ");");
}

static void write_entities(const Spot *spot, const Config *config)
{
    g_string_append_c(spot->text, '\n');
    Spot list = open_nest(spot, "entities", true, '(', false);
    for (guint i = 0; i < config->entities->len; i++) {
        const EntityConfig *entity = config->entities->pdata[i];
        Spot inner = open_nest(&list, entity->name, false, '{', !entity->columns->len);
        write_keys(&inner, entity_keys, entity, config->defaults);
        write_keys(&inner, inherited_keys, entity, config->defaults);
        if (entity->columns->len)
            write_columns(&inner, entity->columns);
        close_nest(&list, &inner, i + 1 < config->entities->len ? "}," : "}");
    }
    close_nest(spot, &list, ");");
}

static void write_pipeline(const Spot *spot, const Config *config)
{
    g_autoptr(Config) usual = config_new();
    for (const Key *key = pipeline_keys; key->name; key++) {
        if (key->offset == offsetof(Config, source)) {
            write_endpoint(spot, key->name, source_keys, config->source, usual->source);
        } else if (key->offset == offsetof(Config, target)) {
            write_endpoint(spot, key->name, target_keys, config->target, usual->target);
        } else if (key->offset == offsetof(Config, entities)) {
            if (config->entities->len || has_comments(spot, key->name))
                write_entities(spot, config);
            g_string_append_c(spot->text, '\n');
        } else {
            write_value(spot, key, config, usual);
        }
    }
    write_keys(spot, inherited_keys, config->defaults, usual->defaults);
    comments_write_rest(spot->comments, spot->text);
    while (g_str_has_suffix(spot->text->str, "\n\n"))
        g_string_truncate(spot->text, spot->text->len - 1);
}

static Comments *comments_in_file(const char *path, GError **error)
{
    g_autofree char *text = g_file_test(path, G_FILE_TEST_EXISTS)
                                ? config_read_text(path, path, LARGEST_CONFIG_FILE, error)
                                : g_strdup("");
    Comments *comments = text ? comments_parse(text, path, error) : NULL;
    if (!comments)
        g_prefix_error(error, "%s ",
                       _("The file was not saved, because the comments in it could not be read."));
    return comments;
}

static bool replace_file(const char *path, const char *folder, const GString *text, GError **error)
{
    g_autofree char *behind_link = realpath(path, NULL);
    if (behind_link)
        path = behind_link;
    if (g_mkdir_with_parents(folder, 0700) != 0)
        return config_refuse(error, _("The folder %s cannot be created: %s."), folder, g_strerror(errno));
    if (!g_file_set_contents_full(path, text->str, (gssize)text->len,
                                  G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_DURABLE, 0600, error))
        return false;
    /* Newer versions of GLib keep the mode of the file that they replace. */
    return chmod(path, 0600) == 0 ||
           config_refuse(error, _("%s cannot be made private: %s."), path, g_strerror(errno));
}

bool config_save(const Config *config, GError **error)
{
    g_autoptr(Comments) comments = comments_in_file(config->path, error);
    if (!comments)
        return false;
    g_autofree char *folder = g_path_get_dirname(config->path);
    g_autoptr(GString) text = g_string_new(NULL);
    write_pipeline(&(Spot){ .text = text, .comments = comments, .folder = folder, .place = "" }, config);

    bool fits =
        text->len <= LARGEST_CONFIG_FILE || config_refuse(error, _("A pipeline file has at most 16 MiB."));
    g_autoptr(Config) read_back = fits ? config_parse(text->str, config->path, error) : NULL;
    if (!read_back)
        g_prefix_error(error, "%s ",
                       _("The file was not saved, because it could not have been loaded again."));
    return read_back && replace_file(config->path, folder, text, error);
}
