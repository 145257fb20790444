#include "ui/views/problems.h"

#include "checks/fixes.h"
#include "common/text.h"

#include <string.h>

static void problem_free(void *data)
{
    Problem *problem = data;
    g_ptr_array_unref(problem->findings);
    g_free(problem);
}

static gboolean has_key(const void *problem, const void *key)
{
    return ((const Problem *)problem)->key == *(const guint *)key;
}

static void add(GPtrArray *problems, const Finding *finding)
{
    if (finding->severity == SEVERITY_OK)
        return;
    guint key = finding->kind << 8 | finding->severity << 4 | finding->fix_kind, index = problems->len;
    if (!g_ptr_array_find_with_equal_func(problems, &key, has_key, &index))
        g_ptr_array_add(problems, g_memdup2(&(Problem){ key, findings_new() }, sizeof(Problem)));
    g_ptr_array_add(((Problem *)problems->pdata[index])->findings, finding_copy(finding));
}

static int by_severity(const void *a, const void *b)
{
    return (int)problem_first(*(Problem *const *)b)->severity -
           (int)problem_first(*(Problem *const *)a)->severity;
}

GPtrArray *problems_of_findings(const GPtrArray *findings)
{
    GPtrArray *problems = g_ptr_array_new_with_free_func(problem_free);
    for (guint i = 0; i < findings->len; i++)
        add(problems, findings->pdata[i]);
    g_ptr_array_sort(problems, by_severity);
    return problems;
}

const Finding *problem_for(const Problem *problem, const char *entity)
{
    for (guint i = 0; entity && i < problem->findings->len; i++) {
        const Finding *finding = problem->findings->pdata[i];
        if (g_strcmp0(finding->entity, entity) == 0)
            return finding;
    }
    return NULL;
}

/* Where the entity's name ends in a command of the form "VERB ENTITY OPTIONS"; otherwise NULL. */
static const char *after_entity(const Finding *finding)
{
    const char *name = finding->fix && finding->entity ? strchr(finding->fix, ' ') : NULL;
    if (!name)
        return NULL;
    g_autofree char *word = text_shell_word(finding->entity);
    const char *end = g_str_has_prefix(name + 1, word) ? name + 1 + strlen(word) : NULL;
    return end && (!*end || g_str_has_prefix(end, " --")) ? end : NULL;
}

static char *joint_command(const Problem *problem)
{
    const Finding *first = problem_first(problem);
    const char *options = after_entity(first);
    if (!options)
        return NULL;
    g_autoptr(GString) command = g_string_new_len(first->fix, options - first->fix);
    for (guint i = 1; i < problem->findings->len; i++) {
        const Finding *finding = problem->findings->pdata[i];
        const char *end = after_entity(finding);
        size_t verb = strcspn(first->fix, " ");
        if (g_strcmp0(end, options) != 0 || strncmp(finding->fix, first->fix, verb + 1) != 0)
            return NULL;
        g_string_append_len(command, finding->fix + verb, end - finding->fix - (gssize)verb);
    }
    return g_strconcat(command->str, options, NULL);
}

char *problem_fix(const Problem *problem, bool short_form)
{
    char *joint = problem_first(problem)->fix_kind == FIX_BY_COMMAND ? joint_command(problem) : NULL;
    if (joint)
        return joint;
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GString) fixes = g_string_new(NULL);
    for (guint i = 0; i < problem->findings->len; i++) {
        const Finding *finding = problem->findings->pdata[i];
        if (!finding->fix || !g_hash_table_add(seen, finding->fix))
            continue;
        g_autofree char *fix = short_form ? step_summary(finding) : g_strdup(finding->fix);
        g_string_append_printf(fixes, "%s%s", fixes->len ? "\n" : "", g_strchomp(fix));
    }
    return fixes->len ? g_strdup(fixes->str) : NULL;
}
