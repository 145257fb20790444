#include "ui/screens/saved.h"

GPtrArray *saved_paths(void)
{
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    g_auto(GStrv) names = saved_names();
    for (char **name = names; *name; name++)
        g_ptr_array_add(paths, saved_path(*name));
    return paths;
}
