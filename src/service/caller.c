#include "service/caller.h"

#include "config/digest.h"
#include "state/record_status.h"

#include <glib/gi18n.h>
#include <sys/stat.h>

static bool same_file(const char *given, const char *own)
{
    struct stat a, b;
    return g_str_equal(given, own) ||
           (stat(given, &a) == 0 && stat(own, &b) == 0 && a.st_dev == b.st_dev && a.st_ino == b.st_ino);
}

Finding *caller_difference(const json_t *caller, const json_t *running)
{
    g_autofree char *names = config_digest_differences(running, caller);
    if (!names)
        return NULL;
    g_autofree char *given = config_digest_file(caller), *own = config_digest_file(running);
    if (!same_file(given, own))
        return finding_advise_other_name(
            finding_new(FINDING_OTHER_FILE,
                        _("Nothing runs %s. Its name and target belong to a process that runs %s. "
                          "These settings differ: %s."),
                        given, own, names));
    Finding *finding = finding_new(
        FINDING_FILE_EDITED,
        _("%s was edited after the running pipeline read it. These settings differ: %s."), own, names);
    finding_advice(finding, _("The pipeline goes on with its earlier settings until it is reloaded."));
    return finding_severity(finding_fix(finding, FIX_BY_COMMAND, g_strdup("reload")), SEVERITY_WARNING);
}

bool caller_may_reload(const json_t *caller, const json_t *running, Finding **why)
{
    g_autofree char *given = config_digest_file(caller), *own = config_digest_file(running);
    if (same_file(given, own))
        return true;
    Finding *finding = finding_new(
        FINDING_RELOAD_REFUSED, _("%s was not loaded, since the pipeline was started with another file, %s."),
        given, own);
    return fail(why, finding_advice(finding, _("To change that pipeline, edit and reload its own file. For a "
                                               "second pipeline, set another name in this one.")));
}
