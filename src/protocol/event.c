#include "protocol/event.h"

const char *const level_names[] = { "info", "sql", "warn", "error", NULL };

static const Member members[] = {
    MEMBER(Event, time, &int64_codec),
    MEMBER(Event, level, WORDS(level_names)),
    MEMBER(Event, entity, &text_codec),
    MEMBER(Event, text, &text_codec),
    { 0 },
};
const Codec event_codec = { STRUCT_CODEC(Event, members) };

void event_free(Event *event)
{
    struct_free(&event_codec, event);
}
