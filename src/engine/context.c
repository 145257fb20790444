#include "engine/context.h"

#include "common/text.h"
#include "engine/entity/entity.h"

#include <glib/gi18n.h>
#include <math.h>

#define METER_SECONDS 2.0

Pipeline *engine_new(Config *config, PipelineMode mode, PipelineListener listener)
{
    Pipeline *engine = g_new0(Pipeline, 1);
    g_mutex_init(&engine->lock);
    g_cond_init(&engine->wake);
    engine->mode = mode;
    engine->listener = listener;
    engine->name = g_strdup(config->name);
    engine->config = config_ref(config);
    engine->entities = g_ptr_array_new_with_free_func((GDestroyNotify)entity_free);
    engine->unlisted = g_ptr_array_new_with_free_func((GDestroyNotify)record_free);
    engine->waiters = g_ptr_array_new();
    engine->chosen_speeds = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    engine->clock.version = NO_VERSION;
    return engine;
}

void engine_free(Pipeline *engine)
{
    g_hash_table_unref(engine->chosen_speeds);
    g_ptr_array_unref(engine->waiters);
    g_ptr_array_unref(engine->unlisted);
    g_ptr_array_unref(engine->entities);
    finding_free(engine->outage);
    finding_free(engine->bulk_tip);
    cancel_unref(engine->session_stop);
    cancel_unref(engine->target_stop);
    g_clear_pointer(&engine->next_config, config_unref);
    config_unref(engine->config);
    g_free(engine->name);
    g_cond_clear(&engine->wake);
    g_mutex_clear(&engine->lock);
    g_free(engine);
}

void engine_event(Pipeline *engine, const char *level, const char *entity, const char *format, ...)
{
    if (!engine->listener.on_event)
        return;
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    engine->listener.on_event(json_pack("{sI ss so so}", "time", (json_int_t)time(NULL), "level", level,
                                        "entity", text_to_json(entity), "text", text_to_json(text)),
                              engine->listener.data);
}

void engine_wake(Pipeline *engine)
{
    engine->woken = true;
    g_cond_broadcast(&engine->wake);
}

bool engine_read_clock(Pipeline *engine, Finding **why)
{
    int64_t asked_at = g_get_monotonic_time(), unix_time = time(NULL);
    FeedHead clock;
    if (!source_read_clock(engine->source, &clock, why))
        return false;
    /* Each connection's isolation level was chosen when it opened. */
    if (clock.snapshot_allowed != engine->clock.snapshot_allowed) {
        Finding *finding = finding_new(FINDING_ISOLATION_CHANGED,
                                       _("Snapshot isolation was turned on or off in the source database."));
        return fail(why, finding);
    }
    engine->polled_at = asked_at;
    if (clock.version != engine->clock.version)
        engine->moved_at = asked_at;
    if (clock.version < engine->clock.version || !g_str_equal(clock.history.text, engine->clock.history.text))
        engine->sweep_due[SWEEP_MARKS] = 0;
    LOCKED(engine);
    engine->clock = clock;
    engine->clock_at = unix_time;
    return true;
}

double meter_read(const Meter *meter)
{
    return meter->rate * exp((double)(meter->at - g_get_monotonic_time()) / G_USEC_PER_SEC / METER_SECONDS);
}

void meter_add(Meter *meter, int64_t rows)
{
    *meter = (Meter){ meter_read(meter) + (double)rows / METER_SECONDS, g_get_monotonic_time() };
}
