/* Puts the members of a status into words. Unknown is "-", an estimate has "~" and a lower bound ">". */
#ifndef CTSYNC_UI_DASHBOARD_WORDING_H
#define CTSYNC_UI_DASHBOARD_WORDING_H
#include "common/finding.h"
#include "config/config.h"
#include "ui/widgets/draw.h"

double member_real(const json_t *object, const char *key); /* 0 when unknown */
char *member_count(const json_t *object, const char *key);
char *member_duration(const json_t *object, const char *key);
char *member_clock(const json_t *object, const char *key); /* the date too, unless it is today */
char *member_list(const json_t *object, const char *key);  /* an array of strings, with commas */

char *on_one_line(const char *text); /* accepts NULL */

char *servers_text(const Config *config);
char *server_text(FixKind side); /* as the pipeline has it, which may have reloaded its file */
char *health_text(const json_t *status);
Role health_role(const json_t *status);
void draw_pipeline_header(Rect line); /* of the session's pipeline */

const char *entity_name(const void *entity);
Role entity_attention(const void *entity); /* ROLE_PLAIN when nothing is wrong */
const char *state_text(const json_t *entity);
const char *activity_text(const json_t *entity);
char *lag_text(const json_t *entity);
char *expiry_text(const json_t *entity);
char *rate_text(double rows_per_second);
bool entity_lost_position(const json_t *entity);

/* A message about a list of entities or of their names: `named` takes the only one's name as %s, and
 * `counted` takes any other number of them as %zu. */
char *entities_text(const json_t *entities, const char *named, const char *counted);
#endif
