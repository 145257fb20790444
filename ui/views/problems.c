#include "ui/views/problems.h"

#include "checks/fixes.h"
#include "common/text.h"

#include <string.h>

guint problem_key(const Finding *finding)
{
    return finding->kind << 8 | finding->severity << 4 | finding->fix_kind;
}

static int by_severity(const void *a, const void *b)
{
    return (int)problem_first(*(Problem *const *)b)->severity -
           (int)problem_first(*(Problem *const *)a)->severity;
}

GPtrArray *problems_of_findings(const GPtrArray *findings)
{
    GPtrArray *problems = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    FOR_EACH(const Finding *, finding, findings) {
        if (finding->severity == SEVERITY_OK)
            continue;
        guint at = 0;
        while (at < problems->len && problem_key(problem_first(problems->pdata[at])) != problem_key(finding))
            at++;
        if (at == problems->len)
            g_ptr_array_add(problems, findings_new());
        g_ptr_array_add(problems->pdata[at], finding_copy(finding));
    }
    g_ptr_array_sort(problems, by_severity);
    return problems;
}

const Finding *problem_for(const Problem *problem, const char *entity)
{
    FOR_EACH(const Finding *, finding, problem)
        if (entity && g_strcmp0(finding->entity, entity) == 0)
            return finding;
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
    size_t verb = strcspn(first->fix, " ");
    g_autoptr(GString) command = g_string_new_len(first->fix, (gssize)verb);
    FOR_EACH(const Finding *, finding, problem) {
        const char *end = after_entity(finding);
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
    FOR_EACH(const Finding *, finding, problem) {
        if (!finding->fix || !g_hash_table_add(seen, finding->fix))
            continue;
        g_autofree char *fix = short_form ? step_summary(finding) : g_strdup(finding->fix);
        g_string_append_printf(fixes, "%s%s", fixes->len ? "\n" : "", g_strchomp(fix));
    }
    return fixes->len ? g_strdup(fixes->str) : NULL;
}
