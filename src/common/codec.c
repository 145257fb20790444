#include "common/codec.h"

#include "common/position.h"
#include "common/text.h"

const Codec bool_codec = { .kind = CODEC_BOOL }, flag_codec = { .kind = CODEC_FLAG },
            int_codec = { .kind = CODEC_INT }, int64_codec = { .kind = CODEC_INT64 },
            count_codec = { .kind = CODEC_COUNT }, position_codec = { .kind = CODEC_POSITION },
            text_codec = { .kind = CODEC_TEXT }, texts_codec = { .kind = CODEC_TEXTS },
            finding_codec = { .kind = CODEC_FINDING },
            findings_codec = { CODEC_LIST, .element = &finding_codec, .free = (GDestroyNotify)finding_free };

static json_t *position_to_json(const char *text)
{
    gint64 number;
    bool numeric = g_ascii_string_to_signed(text, 10, 0, G_MAXINT64, &number, NULL);
    return numeric ? json_integer(number) : text_to_json(*text ? text : NULL);
}

/* NULL for what is left out. */
static json_t *encode(const Codec *codec, const void *at)
{
    json_t *list = codec->kind == CODEC_TEXTS || codec->kind == CODEC_LIST ? json_array() : NULL;
    switch (codec->kind) {
    case CODEC_BOOL:
        return json_boolean(*(const bool *)at);
    case CODEC_FLAG:
        return *(const int *)at == UNKNOWN ? json_null() : json_boolean(*(const int *)at);
    case CODEC_INT:
        return json_integer(*(const int *)at);
    case CODEC_INT64:
    case CODEC_COUNT:
        return codec->kind == CODEC_COUNT && *(const int64_t *)at < 0 ? json_null()
                                                                      : json_integer(*(const int64_t *)at);
    case CODEC_WORD:
        return *codec->words[*(const int *)at] ? json_string(codec->words[*(const int *)at]) : json_null();
    case CODEC_POSITION:
        return position_to_json(((const Position *)at)->text);
    case CODEC_TEXT:
        return text_to_json(*(char *const *)at);
    case CODEC_TEXTS:
        for (char **text = *(const GStrv *)at; text && *text; text++)
            json_array_append_new(list, text_to_json(*text));
        return list;
    case CODEC_FINDING:
        return *(Finding *const *)at ? finding_to_json(*(Finding *const *)at) : NULL;
    case CODEC_STRUCT:
        return struct_to_json(codec, *(void *const *)at);
    default:
        for (guint i = 0; *(GPtrArray *const *)at && i < (*(GPtrArray *const *)at)->len; i++)
            json_array_append_new(list, encode(codec->element, &(*(GPtrArray *const *)at)->pdata[i]));
        return list;
    }
}

json_t *struct_to_json(const Codec *codec, const void *value)
{
    static const int64_t zero[4];
    json_t *object = value ? json_object() : NULL;
    for (const Member *member = codec->members; value && member->key; member++) {
        json_t *json = encode(member->codec, (const char *)value + member->offset);
        g_autoptr(json_t) blank = codec->sparse ? encode(member->codec, zero) : NULL;
        if (json && !json_equal(json, blank))
            json_object_set_new_nocheck(object, member->key, json);
        else
            json_decref(json);
    }
    return object;
}

static bool decode(const Codec *codec, const json_t *json, void *at);

static bool decode_list(const Codec *element, const json_t *json, GPtrArray *into)
{
    for (size_t i = 0; i < json_array_size(json); i++) {
        void *item = NULL;
        if (!decode(element, json_array_get(json, i), &item) || !item)
            return false;
        g_ptr_array_add(into, item);
    }
    return true;
}

static bool decode(const Codec *codec, const json_t *json, void *at)
{
    bool absent = !json || json_is_null(json);
    switch (codec->kind) {
    case CODEC_BOOL:
        *(bool *)at = json_is_true(json);
        return absent || json_is_boolean(json);
    case CODEC_FLAG:
        *(int *)at = absent ? UNKNOWN : json_is_true(json);
        return absent || json_is_boolean(json);
    case CODEC_INT:
        *(int *)at = (int)CLAMP(json_integer_value(json), G_MININT, G_MAXINT);
        return absent || json_is_integer(json);
    case CODEC_INT64:
    case CODEC_COUNT:
        *(int64_t *)at = absent && codec->kind == CODEC_COUNT ? UNKNOWN : json_integer_value(json);
        return absent || json_is_integer(json);
    case CODEC_WORD:
        return absent || (*(int *)at = text_choice(codec->words, json_string_value(json), -1)) >= 0;
    case CODEC_POSITION:
        if (json_is_integer(json))
            return json_integer_value(json) >= 0 &&
                   g_snprintf(at, sizeof(Position), "%lld", json_integer_value(json));
        return absent || (json_is_string(json) &&
                          g_strlcpy(at, json_string_value(json), sizeof(Position)) < sizeof(Position));
    case CODEC_TEXT:
        return (*(char **)at = g_strdup(json_string_value(json))) || absent;
    case CODEC_TEXTS: {
        GPtrArray *texts = g_ptr_array_new();
        bool sound = decode_list(&text_codec, json, texts);
        g_ptr_array_add(texts, NULL);
        *(GStrv *)at = (GStrv)g_ptr_array_free(texts, FALSE);
        return absent || (sound && json_is_array(json));
    }
    case CODEC_FINDING:
        return (*(Finding **)at = finding_from_json(json)) || absent;
    case CODEC_STRUCT:
        return (*(void **)at = struct_from_json(codec, json)) || absent;
    default:
        *(GPtrArray **)at = g_ptr_array_new_with_free_func(codec->free);
        return absent || (json_is_array(json) && decode_list(codec->element, json, *(GPtrArray **)at));
    }
}

void *struct_from_json(const Codec *codec, const json_t *json)
{
    char *value = json_is_object(json) ? g_malloc0(codec->size) : NULL;
    for (const Member *member = codec->members; value && member->key; member++) {
        if (!decode(member->codec, json_object_get(json, member->key), value + member->offset)) {
            struct_free(codec, value);
            return NULL;
        }
    }
    return value;
}

json_t *list_to_json(const Codec *codec, const char *key, const GPtrArray *list)
{
    return json_pack("{so}", key, encode(codec, &list));
}

GPtrArray *list_from_json(const Codec *codec, const char *key, const json_t *object)
{
    GPtrArray *list = NULL;
    decode(codec, json_object_get(object, key), &list);
    return list;
}

char *struct_to_text(const Codec *codec, const void *value)
{
    g_autoptr(json_t) json = struct_to_json(codec, value);
    return json_dumps(json, JSON_COMPACT);
}

void *struct_from_text(const Codec *codec, const char *text)
{
    g_autoptr(json_t) json = json_loads(text ? text : "", 0, NULL);
    return struct_from_json(codec, json);
}

/* For the kinds that are pointers. */
static void *duplicate(const void *value, void *data)
{
    const Codec *codec = data;
    if (codec->kind == CODEC_LIST)
        return value ? g_ptr_array_copy((GPtrArray *)value, duplicate, (void *)codec->element) : NULL;
    if (codec->kind == CODEC_STRUCT)
        return struct_copy(codec, value);
    if (codec->kind == CODEC_FINDING)
        return finding_copy(value);
    return codec->kind == CODEC_TEXTS ? (void *)g_strdupv((GStrv)value) : g_strdup(value);
}

void *struct_copy(const Codec *codec, const void *value)
{
    char *copy = g_memdup2(value, codec->size);
    for (const Member *member = codec->members; copy && member->key; member++)
        if (member->codec->kind >= CODEC_TEXT)
            *(void **)(copy + member->offset) =
                duplicate(*(void **)(copy + member->offset), (void *)member->codec);
    return copy;
}

void struct_free(const Codec *codec, void *value)
{
    for (const Member *member = codec->members; value && member->key; member++) {
        void *owned = member->codec->kind >= CODEC_TEXT ? *(void **)((char *)value + member->offset) : NULL;
        if (member->codec->kind == CODEC_LIST && owned)
            g_ptr_array_unref(owned);
        else if (member->codec->kind == CODEC_STRUCT)
            struct_free(member->codec, owned);
        else if (member->codec->kind == CODEC_FINDING)
            finding_free(owned);
        else if (member->codec->kind == CODEC_TEXTS)
            g_strfreev(owned);
        else
            g_free(owned);
    }
    g_free(value);
}

bool structs_equal(const Codec *codec, const void *a, const void *b)
{
    g_autoptr(json_t) left = struct_to_json(codec, a), right = struct_to_json(codec, b);
    return left == right || json_equal(left, right);
}
