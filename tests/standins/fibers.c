/* swapcontext makes a system call, so it only enters a new stack; all other switches are long jumps. The
 * fortified long jump refuses to change stacks. */
#undef _FORTIFY_SOURCE
#include "tests/standins/fibers.h"

#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

/* Present only under AddressSanitizer. */
void __sanitizer_set_death_callback(void (*callback)(void)) __attribute__((weak));
void __sanitizer_start_switch_fiber(void **saved, const void *bottom, size_t size) __attribute__((weak));
void __sanitizer_finish_switch_fiber(void *saved, const void **bottom, size_t *size) __attribute__((weak));

enum { STACK_BYTES = 512 << 10, GUARD_BYTES = 64 << 10, MOST_FIBERS = 256, MOST_SWITCHES_AT_ONCE = 1000000 };

/* Far from 0, which the product takes for "never". */
#define START_TIME (INT64_C(100000) * G_USEC_PER_SEC)

struct Fiber {
    sigjmp_buf registers;
    const void *stack;
    size_t stack_size;
    bool entered;

    char name[24];
    GThreadFunc func;
    void *data, *result;
    int process, holds;
    const void *channel;
    int64_t wake_at, frozen_until;
    bool woken, ended, detached;
    Fiber *next_spare;
};

bool fibers_tracing;

static Fiber first = { .entered = true, .name = "test" };
static Fiber *current = &first, *previous, *spares, *living[MOST_FIBERS] = { &first };
static size_t count = 1;
static uint32_t switches_at_once;
static uint64_t random_state, digest;
static int64_t now = START_TIME;

static char last_words[80];
static size_t last_length;

static void print_seed(void)
{
    if (write(STDERR_FILENO, last_words, last_length) < 0)
        _exit(1);
}

static void on_crash(int number)
{
    print_seed();
    signal(number, SIG_DFL);
    raise(number);
}

void fibers_reset(uint32_t seed)
{
    last_length = (size_t)g_snprintf(last_words, sizeof last_words,
                                     "Failed with seed %u. CTSYNC_TRACE=1 shows every step.\n", seed);
    signal(SIGABRT, on_crash);
    signal(SIGSEGV, on_crash);
    if (__sanitizer_set_death_callback)
        __sanitizer_set_death_callback(print_seed);

    count = 1;
    first.process = first.holds = 0;
    first.wake_at = first.frozen_until = 0;
    random_state = seed;
    digest = switches_at_once = 0;
    now = START_TIME;
    fibers_tracing = getenv("CTSYNC_TRACE") != NULL;
}

int64_t fibers_now(void)
{
    return now;
}

/* SplitMix64. */
uint32_t fibers_random(uint32_t bound)
{
    uint64_t bits = random_state += UINT64_C(0x9E3779B97F4A7C15);
    bits = (bits ^ bits >> 30) * UINT64_C(0xBF58476D1CE4E5B9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94D049BB133111EB);
    return (uint32_t)(((bits ^ bits >> 31) >> 32) * bound >> 32);
}

size_t fibers_count(void)
{
    return count - 1;
}

uint64_t fibers_digest(void)
{
    return digest;
}

static void print_line(const char *format, va_list arguments) G_GNUC_PRINTF(1, 0);

static void print_line(const char *format, va_list arguments)
{
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    fprintf(stderr, "%9.4f %d/%-10s %s\n", (double)(now - START_TIME) / G_USEC_PER_SEC, current->process,
            current->name, text);
}

void fibers_trace(const char *format, ...)
{
    if (!fibers_tracing)
        return;
    va_list arguments;
    va_start(arguments, format);
    print_line(format, arguments);
    va_end(arguments);
}

void fibers_fail(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_line(format, arguments);
    va_end(arguments);

    abort();
}

static size_t choose_next(void)
{
    for (;;) {
        size_t runnable[MOST_FIBERS], found = 0;
        int64_t earliest = FOREVER;
        for (size_t i = 0; i < count; i++) {
            int64_t at = MAX(living[i]->wake_at, living[i]->frozen_until);
            if (at <= now)
                runnable[found++] = i;
            earliest = MIN(earliest, at);
        }
        if (found)
            return runnable[found > 1 ? fibers_random((uint32_t)found) : 0];
        if (earliest == FOREVER) {
            for (size_t i = 0; i < count; i++)
                fprintf(stderr, "%d/%s waits\n", living[i]->process, living[i]->name);
            fibers_fail("Deadlock: every fiber waits for ever.");
        }
        now = earliest;
        switches_at_once = 0;
    }
}

static void arrive(void *saved)
{
    if (__sanitizer_finish_switch_fiber)
        __sanitizer_finish_switch_fiber(saved, &previous->stack, &previous->stack_size);
}

static void run_fiber(void);

static void enter(Fiber *fiber)
{
    static ucontext_t context;
    getcontext(&context);
    context.uc_stack = (stack_t){ .ss_sp = (void *)fiber->stack, .ss_size = fiber->stack_size };
    makecontext(&context, run_fiber, 0);
    fiber->entered = true;
    setcontext(&context);
}

static void switch_to(Fiber *next)
{
    void *saved = NULL;
    if (sigsetjmp(current->registers, 0) == 0) {
        previous = current;
        current = next;
        if (__sanitizer_start_switch_fiber)
            __sanitizer_start_switch_fiber(&saved, next->stack, next->stack_size);
        if (!next->entered)
            enter(next);
        siglongjmp(next->registers, 1);
    }
    arrive(saved);
}

static void schedule(void)
{
    if (current->holds)
        fibers_fail("A fiber waits while it holds a mutex.");
    if (++switches_at_once > MOST_SWITCHES_AT_ONCE)
        fibers_fail("The fibers spin, and no time passes.");
    size_t next = choose_next();
    digest = digest * 1000003 + next + (uint64_t)now;
    if (living[next] != current)
        switch_to(living[next]);
}

static void keep_spare(Fiber *fiber)
{
    fiber->next_spare = spares;
    spares = fiber;
}

/* A fiber that has ended waits in here for its next function. */
static void run_fiber(void)
{
    arrive(NULL);
    for (;;) {
        current->result = current->func(current->data);
        current->data = NULL;
        current->ended = true;
        size_t at = 0;
        while (living[at] != current)
            at++;
        living[at] = living[--count];
        fibers_wake(current);
        if (current->detached)
            keep_spare(current);
        schedule();
    }
}

static Fiber *new_fiber(void)
{
    char *block =
        mmap(NULL, GUARD_BYTES + STACK_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (block == MAP_FAILED || mprotect(block, GUARD_BYTES, PROT_NONE) != 0)
        fibers_fail("There is no memory for a stack.");
    Fiber *fiber = g_new0(Fiber, 1);
    fiber->stack = block + GUARD_BYTES;
    fiber->stack_size = STACK_BYTES;
    return fiber;
}

Fiber *fiber_start(const char *name, GThreadFunc func, void *data)
{
    if (count == MOST_FIBERS)
        fibers_fail("There are too many fibers.");
    Fiber *fiber = spares ? spares : new_fiber();
    spares = fiber->next_spare;
    g_strlcpy(fiber->name, name ? name : "", sizeof fiber->name);
    fiber->func = func;
    fiber->data = data;
    fiber->process = current->process;
    fiber->wake_at = fiber->frozen_until = 0;
    fiber->ended = fiber->detached = false;
    living[count++] = fiber;
    return fiber;
}

void *fiber_join(Fiber *fiber)
{
    while (!fiber->ended)
        fiber_wait(fiber, FOREVER);
    keep_spare(fiber);
    return g_steal_pointer(&fiber->result);
}

void fiber_detach(Fiber *fiber)
{
    fiber->detached = true;
    if (fiber->ended)
        keep_spare(fiber);
}

int fiber_process(void)
{
    return current->process;
}

void fiber_set_process(int process)
{
    current->process = process;
}

void fibers_freeze(int process, int64_t until)
{
    for (size_t i = 0; i < count; i++)
        if (living[i]->process == process)
            living[i]->frozen_until = until;
}

bool fiber_wait(const void *channel, int64_t until)
{
    current->channel = channel;
    current->wake_at = until;
    current->woken = false;
    schedule();
    current->channel = NULL;
    current->wake_at = 0;
    return current->woken;
}

void fiber_sleep(int64_t microseconds)
{
    fiber_wait(NULL, now + microseconds);
}

static void wake(Fiber *fiber)
{
    fiber->channel = NULL;
    fiber->wake_at = 0;
    fiber->woken = true;
}

void fibers_wake(const void *channel)
{
    for (size_t i = 0; i < count; i++)
        if (living[i]->channel == channel)
            wake(living[i]);
}

void fibers_wake_one(const void *channel)
{
    Fiber *chosen = NULL;
    uint32_t waiting = 0;
    for (size_t i = 0; i < count; i++)
        if (living[i]->channel == channel && fibers_random(++waiting) == 0)
            chosen = living[i];
    if (chosen)
        wake(chosen);
}

void fiber_preempt(void)
{
    if (current->holds || fibers_random(8) != 0)
        return;
    /* Mostly for no time at all, but now and then for long enough that another fiber gets a server's answer.
     */
    fiber_sleep(fibers_random(16) ? 0 : fibers_random(1000));
}

void fiber_hold(int change)
{
    current->holds += change;
}
