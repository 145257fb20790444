#include "engine/outbox.h"

#include "common/cancel.h"
#include "common/lock.h"
#include "common/text.h"

#include <glib/gi18n.h>

#define STALL_TIME SECONDS(10)
enum { FRESH_HEAD_SECONDS = 2 };

struct Outbox {
    PipelineListener listener;
    GMutex lock;
    PipelineStatus **published; /* counted, so that nobody copies under the lock */
    int64_t head_at, patience;
};

static void release(PipelineStatus **published)
{
    status_free(*published);
}

Outbox *outbox_new(PipelineListener listener)
{
    Outbox *outbox = g_new0(Outbox, 1);
    outbox->listener = listener;
    outbox->published = g_atomic_rc_box_new0(PipelineStatus *);
    g_mutex_init(&outbox->lock);
    return outbox;
}

void outbox_free(Outbox *outbox)
{
    g_atomic_rc_box_release_full(outbox->published, (GDestroyNotify)release);
    g_mutex_clear(&outbox->lock);
    g_free(outbox);
}

void outbox_event(Outbox *outbox, Level level, const char *entity, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    if (outbox->listener.on_event)
        outbox->listener.on_event(&(Event){ unix_now(), level, (char *)entity, text }, outbox->listener.data);
}

void outbox_end(Outbox *outbox)
{
    if (outbox->listener.on_end)
        outbox->listener.on_end(outbox->listener.data);
}

void outbox_publish(Outbox *outbox, PipelineStatus *status, int64_t head_at, int64_t patience)
{
    g_mutex_lock(&outbox->lock);
    PipelineStatus **previous = outbox->published;
    outbox->published = g_atomic_rc_box_dup(sizeof status, &status);
    outbox->head_at = head_at;
    outbox->patience = patience;
    g_mutex_unlock(&outbox->lock);
    g_atomic_rc_box_release_full(previous, (GDestroyNotify)release);
}

/* That nothing is pending is known only for as long as the source is asked. */
static void age(PipelineStatus *status, int64_t head_at)
{
    int64_t now = unix_now(), elapsed = MAX(now - status->as_of, 0);
    FOR_EACH(EntityStatus *, entity, status->entities) {
        if (entity->pending == 0 && now - head_at > FRESH_HEAD_SECONDS) {
            entity->pending = UNKNOWN;
            entity->lag_seconds = now - head_at;
            entity->lag_estimated = true;
        } else if (entity->lag_seconds > 0 ||
                   (entity->lag_seconds == 0 && entity->lag_estimated && position_known(entity->position))) {
            entity->lag_seconds += elapsed;
        }
    }
    status->as_of = now;
}

static Finding *finding_stalled(int64_t busy_time, int64_t patience)
{
    g_autofree char *time = text_duration(busy_time / G_USEC_PER_SEC);
    Finding *finding =
        finding_new(FINDING_PIPELINE_STALLED,
                    _("The pipeline has been waiting for %s, and no entity gets changes meanwhile."), time);
    finding_advice(finding, _("The activity view shows the statement that it waits for. Check that server's "
                              "load, and the network."));
    return finding_severity(finding, busy_time > patience + STALL_TIME ? SEVERITY_ERROR : SEVERITY_WARNING);
}

PipelineStatus *outbox_status(Outbox *outbox, int64_t busy_time)
{
    g_mutex_lock(&outbox->lock);
    PipelineStatus **published = g_atomic_rc_box_acquire(outbox->published);
    int64_t head_at = outbox->head_at, patience = outbox->patience;
    g_mutex_unlock(&outbox->lock);
    PipelineStatus *status = struct_copy(&status_codec, *published);
    g_atomic_rc_box_release_full(published, (GDestroyNotify)release);
    age(status, head_at);
    if (busy_time > STALL_TIME && status->phase != PHASE_RETRYING)
        status_add_finding(status, finding_stalled(busy_time, patience));
    return status;
}

bool outbox_has_lease(Outbox *outbox)
{
    HOLDING(&outbox->lock);
    const PipelineStatus *status = *outbox->published;
    return status->target->connected && status->phase != PHASE_STANDBY && status->phase != PHASE_CONNECTING;
}
