/* The server chooses the file of a LOAD DATA LOCAL, and may ask for one in reply to any statement.
 * These handlers replace the library's, and serve nothing but the bytes of the load under way. */
#include "db/mysql/link.h"

#include <errmsg.h>
#include <string.h>

static int load_open(void **state, const char *file G_GNUC_UNUSED, void *data)
{
    MysqlConnection *link = *state = data;
    link->file_refused = !link->load;
    return link->file_refused;
}

static int load_read(void *state, char *into, unsigned room)
{
    MysqlConnection *link = state;
    size_t length = MIN(room, link->load_left);
    memcpy(into, link->load, length);
    link->load += length;
    link->load_left -= length;
    return (int)length;
}

static void load_close(void *state G_GNUC_UNUSED)
{
}

static int load_error(void *state G_GNUC_UNUSED, char *message, unsigned room)
{
    g_strlcpy(message, "LOCAL INFILE refused", room);
    return CR_UNKNOWN_ERROR;
}

void target_guard_files(MysqlConnection *link)
{
    mysql_options(link->mysql, MYSQL_OPT_LOCAL_INFILE, &(unsigned){ 1 });
    mysql_set_local_infile_handler(link->mysql, load_open, load_read, load_close, load_error, link);
}
