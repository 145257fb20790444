/* Describes a struct once, to write it as JSON, read it back, copy it and free it. */
#ifndef CTSYNC_COMMON_CODEC_H
#define CTSYNC_COMMON_CODEC_H
#include "common/finding.h"

#include <stddef.h>

#define UNKNOWN (-1) /* of a count or a flag */

typedef struct Codec Codec;

typedef struct {
    const char *key;
    size_t offset;
    const Codec *codec;
} Member;

struct Codec {
    enum {
        CODEC_BOOL,
        CODEC_FLAG, /* an int: 0, 1 or UNKNOWN */
        CODEC_INT,
        CODEC_INT64,
        CODEC_COUNT, /* an int64_t, or UNKNOWN */
        CODEC_WORD,  /* an enum; an empty word stands for null */
        CODEC_POSITION,
        CODEC_TEXT,
        CODEC_TEXTS, /* a GStrv */
        CODEC_FINDING,
        CODEC_STRUCT, /* a pointer to one, which is left out when it is NULL */
        CODEC_LIST,   /* a GPtrArray that owns such pointers */
    } kind;
    const char *const *words;
    const Member
        *members; /* ending in one without a key; a copy takes the struct's other members as they are */
    size_t size;
    bool sparse; /* members that are zero are left out */
    const Codec *element;
    GDestroyNotify free; /* for an element */
};

extern const Codec bool_codec, flag_codec, int_codec, int64_codec, count_codec, position_codec, text_codec,
    texts_codec, findings_codec, finding_codec;

// clang-format off
#define MEMBER_AS(type, member, key, codec) { key, offsetof(type, member), codec }
#define MEMBER(type, member, codec) MEMBER_AS(type, member, #member, codec)
#define WORDS(list) (&(const Codec){ CODEC_WORD, .words = (list) })
#define LIST_OF(codec, free_one) (&(const Codec){ CODEC_LIST, .element = (codec), .free = (GDestroyNotify)(free_one) })
#define STRUCT_CODEC(type, list) CODEC_STRUCT, .members = (list), .size = sizeof(type)
// clang-format on

/* Each takes a CODEC_STRUCT, and accepts NULL for the struct. */
json_t *struct_to_json(const Codec *codec, const void *value);
/* NULL unless it is an object whose members have the right types and words. Any may be absent. */
void *struct_from_json(const Codec *codec, const json_t *json);
char *struct_to_text(const Codec *codec, const void *value); /* those two, with the JSON as text */
void *struct_from_text(const Codec *codec, const char *text);
void *struct_copy(const Codec *codec, const void *value);
void struct_free(const Codec *codec, void *value);
bool structs_equal(const Codec *codec, const void *a, const void *b);

/* A CODEC_LIST as a member of an object. Reading stops at the first element that is not sound. */
json_t *list_to_json(const Codec *codec, const char *key, const GPtrArray *list);
GPtrArray *list_from_json(const Codec *codec, const char *key, const json_t *object);
#endif
