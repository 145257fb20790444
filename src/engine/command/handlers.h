/* Carries out the operator's commands, from the inbox or from wishes left in the target. For the engine's
 * thread. */
#ifndef CTSYNC_ENGINE_COMMAND_HANDLERS_H
#define CTSYNC_ENGINE_COMMAND_HANDLERS_H
#include "engine/context.h"

/* These two need a session. */
bool commands_serve(Pipeline *engine, Finding **why);
bool commands_serve_wishes(Pipeline *engine, Finding **why);

/* Between sessions: start and pause become wishes where the lease is held, and the rest is refused. */
void commands_defer(Pipeline *engine, const Finding *reason);

/* Refuses a start command whose words make no sense. */
bool start_words_valid(const json_t *command, Finding **why);

/* Shows a wish in the records without saving it. Returns {entities, refused}. */
json_t *command_preview(Pipeline *engine, const json_t *command, Finding **why);
#endif
