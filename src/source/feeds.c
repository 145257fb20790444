/* Which feed serves an entity. */
#include "source/feed.h"
#include "source/sqlserver/ct/feed.h"

const FeedClass *feed_class(const Config *config G_GNUC_UNUSED, const EntityConfig *entity)
{
    return entity && entity->key ? &no_feed : &ct_feed;
}
