/* Status and commands for a pipeline that is not running here, through its saved state alone. */
#include "checks/pipeline.h"
#include "common/text.h"
#include "engine/command/handlers.h"
#include "engine/entity/set.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Pipeline, engine_free)

/* An engine with no thread, as it would be once its wishes were carried out. */
static Pipeline *load_engine(Config *config, Target *target, Finding **why)
{
    g_autoptr(GPtrArray) wishes = state_load_wishes(target, config->name, why);
    GPtrArray *records = wishes ? state_load(target, config->name, why) : NULL;
    if (!records)
        return NULL;
    Pipeline *engine = engine_new(config, MODE_REPAIR_ONLY, (PipelineListener){ 0 });
    engine->phase = PHASE_STOPPED;
    roster_load(engine, records);
    for (size_t i = 0; i < wishes->len; i++) {
        const json_t *command = ((const Wish *)wishes->pdata[i])->command;
        if (!member_is(command, "command", "save"))
            json_decref(command_preview(engine, command, NULL));
    }
    return engine;
}

json_t *saved_status(const Config *config, Cancel *cancel, Finding **why)
{
    g_autoptr(Target) target = target_connect(&config->target, "status", cancel, why);
    g_autoptr(Config) own = config_copy(config);
    bool running;
    g_autoptr(Pipeline) engine =
        target && lease_is_taken(target, config->name, &running, why) ? load_engine(own, target, why) : NULL;
    if (!engine)
        return NULL;
    json_t *status = pipeline_status(engine);
    json_object_set_new(status, "running", json_boolean(running));
    if (running)
        json_object_set_new(status, "phase", json_string("replicating"));
    return status;
}

/* Where the source answers, patterns mean today's tables, and "now" means the time of the command. */
static void consult_source(Config *config, json_t *command, Cancel *cancel)
{
    bool now = member_is(command, "from", "now"), patterns = config->include && *config->include;
    FeedHead clock;
    g_autoptr(Source) source = (now || patterns) && config->source.password
                                   ? source_connect_reader(&config->source, "start", cancel, &clock, NULL)
                                   : NULL;
    if (source && now && clock.version != NO_VERSION)
        json_object_set_new(command, "version", json_integer(clock.version));
    GPtrArray *entities = source && patterns ? pipeline_entities(source, config, NULL) : NULL;
    if (entities) {
        g_ptr_array_unref(config->entities);
        config->entities = entities;
    }
}

json_t *store_command(const Config *config, const json_t *command, Cancel *cancel, Finding **why)
{
    g_autoptr(Target) target =
        start_words_valid(command, why) ? target_connect(&config->target, "start", cancel, why) : NULL;
    if (!target)
        return NULL;
    if (member_is(command, "command", "save"))
        return state_add_wish(target, config->name, command, why) ? json_object() : NULL;

    g_autoptr(Config) own = config_copy(config);
    g_autoptr(json_t) wish = json_deep_copy(command);
    consult_source(own, wish, cancel);
    g_autoptr(Pipeline) engine = load_engine(own, target, why);
    g_autoptr(json_t) result = engine ? command_preview(engine, wish, why) : NULL;
    return result && state_add_wish(target, config->name, wish, why) ? g_steal_pointer(&result) : NULL;
}
