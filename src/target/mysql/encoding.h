/* Spells cells for MySQL: as literals, as the lines of LOAD DATA, and as a condition on keys. */
#ifndef CTSYNC_TARGET_MYSQL_ENCODING_H
#define CTSYNC_TARGET_MYSQL_ENCODING_H
#include "target/mysql/column_map.h"

/* Spelled in hex, since the defaults depend on sql_mode. */
#define LOAD_FORMAT "FIELDS TERMINATED BY X'09' ESCAPED BY X'5C' LINES TERMINATED BY X'0A'"

/* Appends the first `count` cells of a row as literals, with commas between them. */
void encode_literals(GString *sql, const MappedColumn *slots, size_t count, const Rows *rows, size_t row);

void encode_load_line(GString *data, const MappedColumn *slots, const Rows *rows, size_t row);

/* Appends a condition that an index over these slots can answer, for as many rows from `first` on as suit
 * one statement. Returns the first row that it left out. */
size_t encode_match(GString *sql, const MappedColumn *slots, const size_t *matched, size_t count,
                    const Rows *rows, size_t first, size_t max_packet);
#endif
