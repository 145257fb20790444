/* All that the status says of one entity. */
#ifndef CTSYNC_UI_DASHBOARD_ENTITY_DETAIL_H
#define CTSYNC_UI_DASHBOARD_ENTITY_DETAIL_H
#include "ui/dashboard/rates.h"
#include "ui/widgets/draw.h"

enum { ENTITY_DETAIL_ROWS = 5 };

void entity_detail_draw(const EntityStatus *entity, const Rates *rates, Rect area);
#endif
