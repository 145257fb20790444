#include "protocol/event.h"
#include "protocol/status.h"

#include <setjmp.h>

#include <cmocka.h>

enum { SEEDS = 200 };

static int below(GRand *rand, int limit)
{
    return g_rand_int_range(rand, 0, limit);
}

static int any_word(GRand *rand, const char *const *words)
{
    return below(rand, (int)g_strv_length((char **)words));
}

static int64_t any_count(GRand *rand)
{
    static const int64_t counts[] = { UNKNOWN, 0, 1, (1LL << 53) + 1, G_MAXINT64 };
    return counts[below(rand, G_N_ELEMENTS(counts))];
}

static char *any_text(GRand *rand)
{
    static const char *const texts[] = { NULL, "", "dbo.orders", "\"a\\b\"\n\033", "größe 表" };
    return g_strdup(texts[below(rand, G_N_ELEMENTS(texts))]);
}

static Position any_position(GRand *rand)
{
    static const Position positions[] = {
        { "" }, { "0" }, { "9223372036854775807" }, { "0x0000002A000001F00003" }
    };
    return positions[below(rand, G_N_ELEMENTS(positions))];
}

static Speed *any_speed(GRand *rand)
{
    Speed speed = speed_preset(below(rand, SPEED_CUSTOM));
    speed.batch_rows = below(rand, MOST_BATCH_ROWS);
    speed.drain_first = g_rand_boolean(rand);
    return below(rand, 3) ? struct_copy(&speed_codec, &speed) : NULL;
}

static Finding *any_finding(GRand *rand)
{
    return finding_severity(finding_new(below(rand, FINDING_KINDS), "A cause."),
                            below(rand, SEVERITY_ERROR + 1));
}

static EntityStatus *any_entity(GRand *rand)
{
    EntityStatus *entity = g_new0(EntityStatus, 1);
    entity->name = any_text(rand);
    entity->state = any_word(rand, state_names);
    entity->activity = below(rand, ACTIVITY_APPLYING + 1);
    entity->finding = entity->state == STATE_ERROR ? any_finding(rand) : NULL;
    entity->warnings = findings_new();
    for (int i = below(rand, 3); i > 0; i--)
        g_ptr_array_add(entity->warnings, any_finding(rand));
    entity->position = any_position(rand);
    entity->can_resume = g_rand_boolean(rand);
    entity->pending = any_count(rand);
    entity->speed = any_speed(rand);
    if (g_rand_boolean(rand))
        entity->copy = g_memdup2(&(CopyStatus){ 7, any_count(rand), UNKNOWN }, sizeof(CopyStatus));
    return entity;
}

static PipelineStatus *any_status(GRand *rand)
{
    g_autoptr(Config) config = config_new();
    config->name = any_text(rand);
    PipelineStatus *status = status_new(config);
    status->running = below(rand, 3) - 1;
    status->pid = any_count(rand);
    status->phase = any_word(rand, phase_names);
    status->newest = any_position(rand);
    status_add_finding(status, any_finding(rand));
    for (int i = below(rand, 4); i > 0; i--)
        g_ptr_array_add(status->entities, any_entity(rand));
    return status;
}

static Command *any_command(GRand *rand)
{
    g_autofree char *name = any_text(rand);
    Command *command = command_new(any_word(rand, command_names), (char *[]){ name, "sales.*", NULL });
    command->from = any_word(rand, from_names);
    command->existing = any_word(rand, existing_names);
    command->now = any_position(rand);
    command->speed = any_speed(rand);
    command->yes = g_rand_boolean(rand);
    command->limit = any_count(rand);
    command->fix = any_text(rand);
    return command;
}

/* Through text, as on the socket. */
static void *round_trip(const Codec *codec, const void *value)
{
    g_autoptr(json_t) sent = struct_to_json(codec, value);
    g_autofree char *text = json_dumps(sent, JSON_COMPACT);
    g_autoptr(json_t) received = json_loads(text, 0, NULL);
    void *back = struct_from_json(codec, received);
    if (!back || !structs_equal(codec, value, back))
        fail_msg("This came back otherwise: %s", text);
    return back;
}

/* structs_equal compares the JSON, so these also compare members, to catch what the JSON loses. */
static void test_a_status_survives_its_json(void **state G_GNUC_UNUSED)
{
    for (guint32 seed = 0; seed < SEEDS; seed++) {
        g_autoptr(GRand) rand = g_rand_new_with_seed(seed);
        g_autoptr(PipelineStatus) status = any_status(rand), back = round_trip(&status_codec, status);
        assert_int_equal(g_strcmp0(back->pipeline, status->pipeline), 0);
        assert_int_equal(back->running, status->running);
        assert_int_equal(back->pid, status->pid);
        assert_int_equal(back->phase, status->phase);
        assert_string_equal(back->newest.text, status->newest.text);
        assert_int_equal(status_first_finding(back)->kind, status_first_finding(status)->kind);
        assert_int_equal(back->entities->len, status->entities->len);
        for (guint i = 0; i < back->entities->len; i++) {
            const EntityStatus *got = back->entities->pdata[i], *wanted = status->entities->pdata[i];
            assert_int_equal(got->activity, wanted->activity);
            assert_int_equal(got->pending, wanted->pending);
            assert_int_equal(got->warnings->len, wanted->warnings->len);
            assert_int_equal(!got->copy, !wanted->copy);
            assert_int_equal(!got->finding, !wanted->finding);
        }
    }
}

static void test_a_command_survives_its_json(void **state G_GNUC_UNUSED)
{
    for (guint32 seed = 0; seed < SEEDS; seed++) {
        g_autoptr(GRand) rand = g_rand_new_with_seed(seed);
        g_autoptr(Command) command = any_command(rand), back = round_trip(&command_codec, command);
        assert_int_equal(back->kind, command->kind);
        assert_true(g_strv_equal((const char **)back->entities, (const char **)command->entities));
        assert_int_equal(back->from, command->from);
        assert_int_equal(back->existing, command->existing);
        assert_string_equal(back->now.text, command->now.text);
        assert_true(structs_equal(&speed_codec, back->speed, command->speed));
        assert_int_equal(back->yes, command->yes);
        assert_int_equal(back->limit, command->limit);
        assert_int_equal(g_strcmp0(back->fix, command->fix), 0);
    }
}

static void test_wrong_types_and_unknown_words_are_refused(void **state G_GNUC_UNUSED)
{
    static const struct {
        const Codec *codec;
        const char *json;
        bool accepted;
    } cases[] = {
        { &command_codec, "{}", true },
        { &command_codec, "{'command':'start','from':null,'later':1}", true },
        { &command_codec, "[]", false },
        { &command_codec, "{'command':'frobnicate'}", false },
        { &command_codec, "{'command':1}", false },
        { &command_codec, "{'from':'yesterday'}", false },
        { &command_codec, "{'entities':'dbo.a'}", false }, /* as no list, it would choose all */
        { &command_codec, "{'entities':['dbo.a',1]}", false },
        { &command_codec, "{'entities':[null]}", false },
        { &command_codec, "{'yes':'no'}", false },
        { &command_codec, "{'limit':1.5}", false },
        { &command_codec, "{'fix':1}", false },
        { &command_codec, "{'version':-1}", false },
        { &command_codec, "{'version':'0123456789abcdef0123456789abcdef'}", false },
        { &command_codec, "{'speed':'faster'}", false },
        { &command_codec, "{'speed':{'preset':'fastest'}}", false },
        { &command_codec, "{'speed':{'readers':'2'}}", false },
        { &status_codec, "{'running':null,'entities':[{'name':'a'}]}", true },
        { &status_codec, "{'running':1}", false },
        { &status_codec, "{'phase':'dozing'}", false },
        { &status_codec, "{'entities':{}}", false },
        { &status_codec, "{'entities':[{'name':'a'},{'state':'gone'}]}", false },
        { &status_codec, "{'entities':[{'copy':{'total':'many'}}]}", false },
        { &status_codec, "{'findings':[{'id':'usage'}]}", false },
        { &event_codec, "{'level':'fatal'}", false },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *text = g_strdelimit(g_strdup(cases[i].json), "'", '"');
        g_autoptr(json_t) json = json_loads(text, 0, NULL);
        assert_non_null(json);
        void *value = struct_from_json(cases[i].codec, json);
        if ((value != NULL) != cases[i].accepted)
            fail_msg("This was wrongly %s: %s", value ? "accepted" : "refused", text);
        struct_free(cases[i].codec, value);
    }
}

static void test_a_copy_is_independent(void **state G_GNUC_UNUSED)
{
    for (guint32 seed = 0; seed < SEEDS; seed++) {
        g_autoptr(GRand) rand = g_rand_new_with_seed(seed);
        PipelineStatus *status = any_status(rand);
        g_autoptr(json_t) before = struct_to_json(&status_codec, status);
        g_autoptr(PipelineStatus) copy = struct_copy(&status_codec, status);
        status->source->connected = true;
        ((Finding *)status->findings->pdata[0])->cause[0] = '!';
        for (guint i = 0; i < status->entities->len; i++)
            g_ptr_array_add(((EntityStatus *)status->entities->pdata[i])->warnings, any_finding(rand));
        assert_false(structs_equal(&status_codec, status, copy));
        status_free(status);
        g_autoptr(json_t) after = struct_to_json(&status_codec, copy);
        assert_true(json_equal(before, after));
    }

    char name[] = "dbo.a";
    Speed speed = { .readers = 2 };
    g_autoptr(Command) copy =
        struct_copy(&command_codec, &(Command){ COMMAND_START, (char *[]){ name, NULL }, .speed = &speed });
    name[0] = '!';
    speed.readers = 3;
    assert_string_equal(copy->entities[0], "dbo.a");
    assert_int_equal(copy->speed->readers, 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_status_survives_its_json),
        cmocka_unit_test(test_a_command_survives_its_json),
        cmocka_unit_test(test_wrong_types_and_unknown_words_are_refused),
        cmocka_unit_test(test_a_copy_is_independent),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
