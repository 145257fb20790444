#include "query/query.h"

#include "checks/pipeline.h"
#include "query/lookup.h"

static json_t *check(const Config *config, Cancel *cancel)
{
    g_autoptr(GPtrArray) findings = check_pipeline(config, cancel);
    json_t *list = json_array();
    FOR_EACH(const Finding *, finding, findings)
        json_array_append_new(list, finding_to_json(finding));
    return json_pack("{so}", "findings", list);
}

void query_answer(const Config *config, Request *request)
{
    CommandKind kind = request->command->kind;
    Finding *why = NULL;
    json_t *result = NULL;
    Lookup lookup = { config, .request = request };
    if (kind == COMMAND_CHECK)
        result = check(config, request->cancel);
    else if (kind == COMMAND_HEALTH)
        result = source_health(config, request->cancel, &why);
    else if (lookup_open(&lookup, &why))
        result = kind == COMMAND_VERIFY ? query_verify(&lookup, &why) : query_one_entity(&lookup, &why);
    lookup_clear(&lookup);
    request_answer(request, result, why);
}
