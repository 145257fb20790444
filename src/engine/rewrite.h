/* Makes single keys of the target equal to the source. For the engine's thread, between rounds: that order is
 * why neither a repair nor a resync can overwrite a newer change. */
#ifndef CTSYNC_ENGINE_REWRITE_H
#define CTSYNC_ENGINE_REWRITE_H
#include "engine/core.h"
#include "target/writer.h"

/* Reads the keys again, and in one transaction writes the rows that are there and deletes the other keys.
 * `written` may be NULL. */
bool rewrite_keys(Engine *engine, Entity *entity, const Rows *keys, size_t *written, Finding **why);

/* Inside a transaction: deletes those of the target's keys that the source does not spell that way. */
bool drop_twins(Source *source, const Mapping *mapping, Writer *writer, const Rows *suspects, Finding **why);
#endif
