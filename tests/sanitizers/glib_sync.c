/* Linked into the TSan build. GLib locks with raw futexes and counts references inside the library, where
 * TSan sees neither; these wrappers tell it of the ordering that those calls give. */
#include <dlfcn.h>
#include <stdint.h>

/* TSan's own, whose header comes with a package that linting does not need. */
void __tsan_acquire(void *address);
void __tsan_release(void *address);

#define REAL(name) ((__typeof__(&(name)))dlsym(RTLD_NEXT, #name))

static void (*real_lock)(void *), (*real_unlock)(void *), (*real_wait)(void *, void *);
static int (*real_trylock)(void *), (*real_wait_until)(void *, void *, int64_t);
static void (*real_box_release)(void *, void (*)(void *));
static void (*real_bytes_unref)(void *);

void g_mutex_lock(void *mutex)
{
    real_lock(mutex);
    __tsan_acquire(mutex);
}

int g_mutex_trylock(void *mutex)
{
    int locked = real_trylock(mutex);
    if (locked)
        __tsan_acquire(mutex);
    return locked;
}

void g_mutex_unlock(void *mutex)
{
    __tsan_release(mutex);
    real_unlock(mutex);
}

void g_cond_wait(void *condition, void *mutex)
{
    __tsan_release(mutex);
    real_wait(condition, mutex);
    __tsan_acquire(mutex);
}

int g_cond_wait_until(void *condition, void *mutex, int64_t until)
{
    __tsan_release(mutex);
    int signalled = real_wait_until(condition, mutex, until);
    __tsan_acquire(mutex);
    return signalled;
}

static _Thread_local void (*pending_clear)(void *);

static void clear_after_all_owners(void *box)
{
    __tsan_acquire(box);
    if (pending_clear)
        pending_clear(box);
}

void g_atomic_rc_box_release_full(void *box, void (*clear)(void *))
{
    __tsan_release(box);
    pending_clear = clear;
    real_box_release(box, clear_after_all_owners);
}

void g_bytes_unref(void *bytes)
{
    if (bytes) {
        __tsan_release(bytes);
        __tsan_acquire(bytes);
    }
    real_bytes_unref(bytes);
}

static void find_real_functions(void)
{
    real_lock = REAL(g_mutex_lock);
    real_trylock = REAL(g_mutex_trylock);
    real_unlock = REAL(g_mutex_unlock);
    real_wait = REAL(g_cond_wait);
    real_wait_until = REAL(g_cond_wait_until);
    real_box_release = REAL(g_atomic_rc_box_release_full);
    real_bytes_unref = REAL(g_bytes_unref);
}

/* Before the libraries' constructors, which already lock. */
__attribute__((section(".preinit_array"), used)) static void (*const at_start)(void) = find_real_functions;
