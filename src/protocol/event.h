/* A line of the event log. */
#ifndef CTSYNC_PROTOCOL_EVENT_H
#define CTSYNC_PROTOCOL_EVENT_H
#include "common/codec.h"

typedef enum { LEVEL_INFO, LEVEL_SQL, LEVEL_WARN, LEVEL_ERROR } Level;

typedef struct {
    int64_t time; /* Unix */
    Level level;
    char *entity; /* NULL when it concerns the whole pipeline */
    char *text;
} Event;

extern const char *const level_names[];
extern const Codec event_codec;

void event_free(Event *event); /* accepts NULL */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Event, event_free)
#endif
