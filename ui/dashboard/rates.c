#include "ui/dashboard/rates.h"

#include "ui/widgets/draw.h"

#include <string.h>

enum { KEPT = 20 };

struct Rates {
    float pipeline[KEPT];
    GHashTable *entities; /* name -> float[KEPT], for those that ever moved */
};

Rates *rates_new(void)
{
    Rates *rates = g_new0(Rates, 1);
    rates->entities = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    return rates;
}

void rates_free(Rates *rates)
{
    g_hash_table_unref(rates->entities);
    g_free(rates);
}

static void push(float *values, int64_t rate)
{
    memmove(values, values + 1, (KEPT - 1) * sizeof *values);
    values[KEPT - 1] = (float)rate;
}

void rates_record(Rates *rates, const PipelineStatus *status)
{
    push(rates->pipeline, status->rows_per_second);
    for (guint i = 0; i < status->entities->len; i++) {
        const EntityStatus *entity = status->entities->pdata[i];
        float *values = g_hash_table_lookup(rates->entities, entity->name);
        if (!values && entity->rows_per_second > 0) {
            values = g_new0(float, KEPT);
            g_hash_table_insert(rates->entities, g_strdup(entity->name), values);
        }
        if (values)
            push(values, entity->rows_per_second);
    }
}

char *rates_sparkline(const Rates *rates, const char *entity, int cells)
{
    const float *values = entity ? g_hash_table_lookup(rates->entities, entity) : rates->pipeline;
    cells = MIN(cells, KEPT);
    for (int i = KEPT - cells; values && i < KEPT; i++)
        if (values[i] > 0)
            return sparkline_text(values + KEPT - cells, cells);
    return NULL;
}
