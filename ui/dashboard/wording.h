/* Puts a status, and the members of a report, into words. Unknown is "-", an estimate has "~" and a lower
 * bound ">". */
#ifndef CTSYNC_UI_DASHBOARD_WORDING_H
#define CTSYNC_UI_DASHBOARD_WORDING_H
#include "protocol/labels.h"
#include "ui/widgets/draw.h"

double member_real(const json_t *object, const char *key); /* 0 when unknown */
char *member_count(const json_t *object, const char *key);
char *member_duration(const json_t *object, const char *key);
char *member_clock(const json_t *object, const char *key);
char *member_list(const json_t *object, const char *key); /* an array of strings, with commas */
GPtrArray *member_findings(const json_t *report);         /* its `findings` */

char *clock_text(int64_t unix_time); /* the date too, unless it is today */
char *position_text(Position position);
char *on_one_line(const char *text); /* accepts NULL */

char *servers_text(const Config *config);
char *server_text(FixKind side); /* as the pipeline has it, which may have reloaded its file */
char *health_text(const PipelineStatus *status);
Role health_role(const PipelineStatus *status);
void draw_pipeline_header(Rect line); /* of the linked pipeline */

const char *entity_name(const void *entity);
Role entity_attention(const void *row); /* ROLE_PLAIN when nothing is wrong */
const char *activity_text(const EntityStatus *entity);
char *expiry_text(const EntityStatus *entity);
char *rate_text(int64_t rows_per_second);
bool entity_lost_position(const EntityStatus *entity);

/* A message about some entities: `named` takes the only one's name as %s, and
 * `counted` takes any other number of them as %zu. */
char *entities_text(size_t count, const char *first, const char *named, const char *counted);
#endif
