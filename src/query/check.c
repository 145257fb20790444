#include "checks/pipeline.h"
#include "query/query.h"

void query_check(const Config *config, Request *request)
{
    g_autoptr(GPtrArray) findings = check_pipeline(config, request->cancel);
    json_t *list = json_array();
    for (guint i = 0; i < findings->len; i++)
        json_array_append_new(list, finding_to_json(findings->pdata[i]));
    request_succeed(request, json_pack("{so}", "findings", list));
}

void query_health(const Config *config, Request *request)
{
    Finding *why = NULL;
    json_t *result = source_health(config, request->cancel, &why);
    request_answer(request, result, why);
}
