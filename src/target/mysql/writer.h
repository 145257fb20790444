/* Writes a mapping's rows by INSERT or LOAD DATA. As in TargetClass. */
#ifndef CTSYNC_TARGET_MYSQL_WRITER_H
#define CTSYNC_TARGET_MYSQL_WRITER_H
#include "target/mysql/server.h"

Writer *writer_new(Target *target, const TablePlan *plan, WriterOptions options);
void writer_free(Writer *writer);
bool writer_apply(Writer *writer, ChangeKind kind, const Rows *rows, Finding **why);
bool writer_holds_back(const Writer *writer);
bool writer_finish(Writer *writer, Finding **why);
bool writer_find_spellings(Writer *writer, const Rows *rows, Rows *into, Finding **why);
#endif
