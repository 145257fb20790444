/* A status for people. */
#ifndef CTSYNC_CLI_OUTPUT_REPORT_H
#define CTSYNC_CLI_OUTPUT_REPORT_H
#include "cli/output/print.h"
#include "protocol/status.h"

void report_summary(const PipelineStatus *status); /* one line, as monitoring plugins print it */
void report_entities(const PipelineStatus *status);

/* The findings of the pipeline and its entities, from that severity up. */
void report_findings(FILE *stream, const Config *config, const PipelineStatus *status, Severity least);
#endif
