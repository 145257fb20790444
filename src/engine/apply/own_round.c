/* The task that runs one entity's round on connections of its own, where it can hold up no other. */
#include "engine/apply/rewrite_keys.h"
#include "engine/apply/round.h"
#include "model/key.h"

static void own_round_free(void *data)
{
    OwnRound *own = data;
    g_clear_pointer(&own->trial, g_ptr_array_unref);
    round_clear(&own->round);
    g_free(own->resume);
    g_free(own);
}

static bool try_keys(Task *task, const OwnRound *own, Finding **why)
{
    const Mapping *mapping = task->spec.plan->mapping;
    g_autoptr(Rows) keys = rows_new(mapping->fields->len);
    FOR_EACH(GBytes *, key, own->trial)
        key_unpack(mapping, g_bytes_get_data(key, NULL), g_bytes_get_size(key), keys);
    /* A row that is written alone may want a unique value that the backlog frees. */
    g_autoptr(Finding) failure = NULL;
    return rewrite_keys(task, keys, ABSENT_TRIAL, NULL, &failure) ||
           (own->row_failed && finding_is(failure, FINDING_TARGET_UNIQUE_CONFLICT)) ||
           fail(why, g_steal_pointer(&failure));
}

static void count_rows(const Round *round G_GNUC_UNUSED, void *task, int64_t rows)
{
    ((Task *)task)->rows_written += rows;
}

static bool conclude(Task *task, Round *round, Finding **why)
{
    OwnRound *own = task->spec.data;
    const EntityRecord *record = task->spec.record;
    const FeedTable *table = own->member->table;
    own->slow = round_was_slow(own->member);
    bool quick = g_get_monotonic_time() - task->began_at < SECONDS(1);
    /* The debt is saved before the position moves, since that may erase the evidence. */
    if (table->suspect && record->owed != VERIFY_SOURCE_RESET) {
        own->outcome = ROUND_SUSPECT;
    } else if (own->prefers_shared && quick && round->txn.open) {
        own->outcome = ROUND_ROLLED_BACK;
    } else {
        own->progress = round_progress(round, own->member, record->progress);
        own->resume = g_strdup(table->reached.resume);
        if (!store_save_progress(&round->txn, task->config->name, record->entity, &own->progress, own->resume,
                                 why) ||
            !txn_commit(&round->txn, why))
            return false;
        own->outcome = ROUND_COMMITTED;
    }
    return true;
}

static bool run(Task *task, Finding **why)
{
    OwnRound *own = task->spec.data;
    Round *round = &own->round;
    own->member = round_add(round, task->spec.plan, task->spec.record, task->spec.speed, task);
    g_auto(Loan) to = { 0 }, from = { 0 };
    if ((own->trial && !try_keys(task, own, why)) || !task_take_target(task, &to, why) ||
        !task_take_source(task, &from, why))
        return false;
    round->source = from.source;
    round->txn = (Txn){ to.target, .lease = task->workers->lease };
    round->byte_limit = workers_limit(task->workers, task->config, to.target);
    round->on_batch = count_rows;
    bool done = round_apply(round, why) && conclude(task, round, why);
    own->tried_all = true;
    own->outcome = round->txn.in_doubt ? ROUND_IN_DOUBT : own->outcome;
    /* Smaller pieces do not help where several had to commit together. */
    own->too_large = !done && !round->joins_pieces &&
                     (round->over_limit || workers_learn_limit(task->workers, *why, round->bytes));
    txn_rollback(&round->txn);
    return done;
}

TaskSpec own_round_task(OwnRound own)
{
    own.trial = own.trial ? g_ptr_array_ref(own.trial) : NULL;
    return (TaskSpec){ TASK_OTHER, run, g_memdup2(&own, sizeof own), .free_data = own_round_free };
}
