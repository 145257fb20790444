#include "config/saved.h"

#include <string.h>

static const char suffix[] = ".conf";

char *saved_folder(void)
{
    return g_build_filename(g_get_user_config_dir(), "ctsync", NULL);
}

char *saved_path(const char *name)
{
    g_autofree char *folder = saved_folder();
    return g_strconcat(folder, "/", name, suffix, NULL);
}

static int by_name(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

GStrv saved_names(void)
{
    g_autofree char *path = saved_folder();
    g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
    GPtrArray *names = g_ptr_array_new();
    for (const char *file; folder && (file = g_dir_read_name(folder));)
        if (file[0] != '.' && g_str_has_suffix(file, suffix))
            g_ptr_array_add(names, g_strndup(file, strlen(file) - strlen(suffix)));
    g_ptr_array_sort(names, by_name);
    g_ptr_array_add(names, NULL);
    return (GStrv)g_ptr_array_free(names, FALSE);
}
