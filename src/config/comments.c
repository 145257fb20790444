#include "config/comments.h"

#include "config/document.h"
#include "config/names.h"

#include <string.h>

struct Comments {
    Document *document;   /* a comment's text becomes NULL once it is written */
    GHashTable *at_place; /* place -> GPtrArray of Comment; every enclosing place has an entry too */
};

char *comments_place(const char *parent, const char *name)
{
    g_autofree char *folded = g_utf8_strdown(name, -1);
    return g_strconcat(parent, "\n", g_strdelimit(folded, "\n", ' '), NULL);
}

static char *element_name(const config_setting_t *group)
{
    const char *text = "";
    g_autofree char *schema = NULL, *table = NULL;
    if (config_setting_lookup_string(group, "table", &text) && table_name_parse(text, &schema, &table, NULL))
        return table_name_format(schema, table);
    config_setting_lookup_string(group, "name", &text);
    return g_utf8_make_valid(text, -1);
}

static char *place_of(const config_setting_t *setting)
{
    if (config_setting_is_root(setting))
        return g_strdup("");
    g_autofree char *parent = place_of(config_setting_parent(setting));
    g_autofree char *name = g_strdup(config_setting_name(setting));
    if (!name && config_setting_is_group(setting))
        name = element_name(setting);
    return name ? comments_place(parent, name) : g_steal_pointer(&parent);
}

static GPtrArray *entry_for(Comments *comments, const char *place)
{
    GPtrArray *entry = g_hash_table_lookup(comments->at_place, place);
    if (entry)
        return entry;
    entry = g_ptr_array_new();
    g_hash_table_insert(comments->at_place, g_strdup(place), entry);
    const char *last = strrchr(place, '\n');
    g_autofree char *parent = last ? g_strndup(place, last - place) : NULL;
    if (parent)
        entry_for(comments, parent);
    return entry;
}

Comments *comments_parse(const char *text, const char *path, GError **error)
{
    Document *document = document_parse(text, path, error);
    if (!document)
        return NULL;
    Comments *comments = g_new(Comments, 1);
    *comments = (Comments){ document, g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
                                                            (GDestroyNotify)g_ptr_array_unref) };

    for (guint i = 0; i < document->comments->len; i++) {
        Comment *comment = &g_array_index(document->comments, Comment, i);
        g_autofree char *place = place_of(comment->setting);
        g_ptr_array_add(entry_for(comments, place), comment);
    }
    return comments;
}

void comments_free(Comments *comments)
{
    g_hash_table_unref(comments->at_place);
    document_free(comments->document);
    g_free(comments);
}

bool comments_within(const Comments *comments, const char *place)
{
    return g_hash_table_contains(comments->at_place, place);
}

static void write_comment(Comment *comment, int indent, GString *into)
{
    g_autofree char *text = g_steal_pointer(&comment->text);
    if (text)
        g_string_append_printf(into, "%*s%s\n", indent, "", text);
}

void comments_write(Comments *comments, const char *place, bool closing, int indent, GString *into)
{
    const GPtrArray *entry = g_hash_table_lookup(comments->at_place, place);
    for (guint i = 0; entry && i < entry->len; i++)
        if (((Comment *)entry->pdata[i])->closing == closing)
            write_comment(entry->pdata[i], indent, into);
}

void comments_write_rest(Comments *comments, GString *into)
{
    for (guint i = 0; i < comments->document->comments->len; i++)
        write_comment(&g_array_index(comments->document->comments, Comment, i), 0, into);
}
