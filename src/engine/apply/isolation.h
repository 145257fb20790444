/* The entities whose rounds run apart from the others': after a failure, while slow, or in pieces. */
#ifndef CTSYNC_ENGINE_APPLY_ISOLATION_H
#define CTSYNC_ENGINE_APPLY_ISOLATION_H
#include "engine/apply/round.h"
#include "engine/context.h"

/* What holds for a round of either kind. */
bool entity_takes_rounds(const Replicator *replicator, const Entity *entity);
bool entity_is_due(const Replicator *replicator, const Entity *entity, bool others_copy);
bool entity_conclude_round(Replicator *replicator, Entity *entity, Finding **why); /* it is at the head */
bool entity_isolate_slow(Replicator *replicator, Entity *entity, bool alone, Finding **why);
/* Its share of a round was too large for a transaction of so many bytes. */
bool entity_split(Replicator *replicator, Entity *entity, const RoundMember *member, int64_t limit,
                  Finding **why);
/* Keeps a retry from writing its whole backlog again. */
void entity_note_failed_keys(Entity *entity, RoundMember *member, const Finding *failure, int64_t took);
#endif
