#include "target/mysql/lease.h"

#include "common/sql_format.h"
#include "target/mysql/state.h"

#include <glib/gi18n.h>
#include <stdatomic.h>

/* Lock names are server-wide and hold 64 characters. */
static char *lock_name(Target *target, const char *pipeline)
{
    g_autofree char *whole = mysql_format("{}.{}", target_info(target)->database, pipeline);
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, whole, -1);
    return g_strdup_printf("ctsync:%.48s", digest);
}

bool lease_is_taken(Target *target, const char *pipeline, bool *taken, Finding **why)
{
    g_autofree char *name = lock_name(target, pipeline),
                    *sql = mysql_format("SELECT IS_USED_LOCK({s})", name);
    g_autoptr(Rows) holder = target_query(target, sql, why);
    *taken = holder && rows_text(holder, 0, 0);
    return holder != NULL;
}

static bool take_lock(Target *target, const char *pipeline, Finding **why)
{
    g_autofree char *name = lock_name(target, pipeline), *sql = mysql_format("SELECT GET_LOCK({s}, 0)", name);
    g_autoptr(Rows) taken = target_query(target, sql, why);
    if (!taken || rows_int(taken, 0, 0, 0) == 1)
        return taken != NULL;
    Finding *finding =
        finding_new(FINDING_STANDBY, _("Another ctsync process is writing the pipeline %s."), pipeline);
    finding_advice(finding, _("Give the command where that process runs, or stop it first."));
    return fail(why, finding);
}

/* Sets *epoch to the new value, or to 0 without a row or on a read-only server. The row stays locked until
 * the transaction ends, which puts all commits of a pipeline in one order. */
static bool raise_epoch(Target *target, const char *pipeline, int64_t step, int64_t *epoch, Finding **why)
{
    g_autofree char *sql = mysql_format("UPDATE _ctsync_pipelines SET epoch = LAST_INSERT_ID(epoch + {d}) "
                                        "WHERE pipeline = {s} AND " SQL_IS_WRITABLE,
                                        step, pipeline);
    TargetStatement statement = { .sql = sql };
    bool ran = target_run(target, &statement, why);
    *epoch = statement.affected ? (int64_t)statement.insert_id : 0;
    return ran;
}

bool lease_take(Lease *lease, Target *target, const char *pipeline, Finding **why)
{
    /* By a random step, so that a successor on a rewound target does not land on its predecessor's epoch. */
    int64_t step = g_random_int_range(1, G_MAXINT32), epoch = 0;
    bool taken = take_lock(target, pipeline, why) && state_create(target, pipeline, why) &&
                 raise_epoch(target, pipeline, step, &epoch, why);
    lease->pipeline = pipeline;
    lease->sent = lease->confirmed = epoch;
    return taken;
}

static bool judge_epoch(int64_t found, int64_t lowest, int64_t highest, Finding **why)
{
    Finding *finding = NULL;
    if (found > highest) {
        finding = finding_new(FINDING_FENCED, _("Another ctsync process has taken over the pipeline."));
    } else if (found < lowest) {
        finding =
            finding_new(FINDING_TARGET_REWOUND, _("The target lacks a transaction that ctsync had sent it."));
        finding_advice(finding,
                       _("That follows a restore, a failover to a lagging replica or a failed commit. "
                         "ctsync reads the saved state again, and applies what is missing."));
    }
    return !finding || fail(why, finding);
}

bool lease_commit(Lease *lease, Target *target, Finding **why)
{
    int64_t epoch;
    if (!raise_epoch(target, lease->pipeline, 1, &epoch, why) ||
        (epoch == 0 && !target_check_writable(target, why)))
        return false;
    int64_t expected = lease->sent + 1;
    if (!judge_epoch(epoch, expected, expected, why))
        return false;
    lease->sent = epoch;
    if (!target_commit(target, why))
        return false;
    /* Answers reach different threads in any order. */
    for (int64_t known = lease->confirmed;
         known < epoch && !atomic_compare_exchange_weak(&lease->confirmed, &known, epoch);)
        continue;
    return true;
}

bool lease_check(Lease *lease, Target *target, Finding **why)
{
    /* Other connections may commit meanwhile, so one bound is taken before the read and one after it. */
    int64_t lowest = lease->confirmed, epoch;
    return target_check_writable(target, why) && state_read_epoch(target, lease->pipeline, &epoch, why) &&
           judge_epoch(epoch, lowest, lease->sent, why);
}
