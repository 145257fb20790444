/* Recent throughput, one value for each status, for sparklines. */
#ifndef CTSYNC_UI_DASHBOARD_RATES_H
#define CTSYNC_UI_DASHBOARD_RATES_H
#include "protocol/status.h"

typedef struct Rates Rates;

Rates *rates_new(void);
void rates_free(Rates *rates);
void rates_record(Rates *rates, const PipelineStatus *status);

/* Of one entity, or with NULL of the pipeline. NULL when nothing moved in that time. */
char *rates_sparkline(const Rates *rates, const char *entity, int cells);
#endif
