#include "query/query.h"

#include "checks/pipeline.h"
#include "query/row.h"
#include "query/verify.h"

static json_t *check(const Config *config, Cancel *cancel)
{
    g_autoptr(GPtrArray) findings = check_pipeline(config, cancel);
    json_t *list = json_array();
    FOR_EACH(const Finding *, finding, findings)
        json_array_append_new(list, finding_to_json(finding));
    return json_pack("{so}", "findings", list);
}

static json_t *ask(const Config *config, Request *request, Finding **why)
{
    CommandKind kind = request->command->kind;
    if (kind == COMMAND_CHECK || kind == COMMAND_HEALTH)
        return kind == COMMAND_CHECK ? check(config, request->cancel)
                                     : source_health(config, request->cancel, why);
    g_auto(Lookup) lookup = { config, .request = request };
    if (!lookup_open(&lookup, why))
        return NULL;
    return kind == COMMAND_VERIFY ? query_verify(&lookup, why) : query_one_entity(&lookup, why);
}

void query_answer(const Config *config, Request *request)
{
    Finding *why = NULL;
    json_t *result = ask(config, request, &why);
    request_answer(request, result, why);
}
