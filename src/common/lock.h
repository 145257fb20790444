/* Holds a GMutex until the end of the enclosing block. */
#ifndef CTSYNC_COMMON_LOCK_H
#define CTSYNC_COMMON_LOCK_H
#include <glib.h>

#define HOLDING(mutex) g_autoptr(GMutexLocker) held G_GNUC_UNUSED = g_mutex_locker_new(mutex)
#endif
