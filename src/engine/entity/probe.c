#include "engine/entity/probe.h"

bool holds_whole_table(const EntityRecord *record, const EntityConfig *config)
{
    return !record->partial && !config->filter && !config->allow_hidden_rows;
}

bool probe_is_wanted(const EntityRecord *record, const EntityConfig *config, int64_t source_rows)
{
    return record->stage == STAGE_LIVE && record->owed == VERIFY_NONE &&
           (source_rows > 0 || !holds_whole_table(record, config));
}

int64_t probe_mark(const EntityRecord *record, const EntityConfig *config, int64_t rows)
{
    /* An update may take a row out of a filter, or behind a policy. */
    const ChangeCounts *counts = &record->progress.counts;
    return rows + counts->deletes + (config->filter || config->allow_hidden_rows ? counts->updates : 0);
}

bool probe_shows_loss(const EntityRecord *record, const EntityConfig *config, int64_t mark,
                      int64_t source_rows, int64_t rows)
{
    int64_t least = mark - probe_mark(record, config, 0);
    return holds_whole_table(record, config) ? rows == 0 || rows * 2 < MIN(least, source_rows)
                                             : rows * 2 < least;
}
