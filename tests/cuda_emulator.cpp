// Runs a grid one cluster of blocks at a time, with threads as fibers, and answers the checks that g++ puts into kernels.
#include "cuda_emulator.h"

#include <setjmp.h>
#include <stdio.h>
#include <string.h>
#include <ucontext.h>

emulator::Index threadIdx, blockIdx;

namespace emulator {
namespace {

constexpr unsigned WARP = 32, MOST_THREADS = 1024, MOST_BLOCKS = 16, STACK_BYTES = 128 << 10, SHARED_BYTES = 8 << 20;

enum State { READY, AT_SHUFFLE, AT_BARRIER, AT_CLUSTER_BARRIER, DONE };

struct Fiber {
    // Unlike swapcontext, _setjmp and _longjmp make no system call.
    jmp_buf place;
    bool is_started;
    State state;
    int line, offset;
    Word sent, received;
};

struct Launch {
    const Kernel *kernel;
    const Word *arguments;
    const Range *buffers;
    unsigned buffer_count, threads, cluster;
    bool cooperates;
} launch;

// A cluster's blocks have at most half as many threads as a lone one.
constexpr unsigned MOST_FIBERS = MOST_BLOCKS * MOST_THREADS / 2;
Fiber all_fibers[MOST_FIBERS], *fibers = all_fibers, *running;
alignas(64) char stacks[MOST_FIBERS][STACK_BYTES];
// Of the blocks that are not running.
alignas(64) char shared_memories[MOST_BLOCKS][SHARED_BYTES];
bool has_started[MOST_BLOCKS];
jmp_buf scheduler, abandoned;
char failure[200];

void pause(State state) {
    running->state = state;
    if (!_setjmp(running->place)) _longjmp(scheduler, 1);
}

void run_threads() {
    for (;; pause(DONE)) {
        if (launch.cooperates) launch.kernel->thread(launch.arguments);
        else for (threadIdx.x = launch.threads; threadIdx.x--;) launch.kernel->thread(launch.arguments);
    }
}

void resume(unsigned thread) {
    threadIdx.x = thread;
    running = &fibers[thread];
    if (_setjmp(scheduler)) return;
    if (running->is_started) _longjmp(running->place, 1);
    running->is_started = true;
    ucontext_t context;
    getcontext(&context);
    context.uc_stack = {stacks[running - all_fibers], 0, STACK_BYTES};
    makecontext(&context, run_threads, 0);
    setcontext(&context);
}

// Until each of its threads has ended or reached a barrier.
void run_warp(unsigned first, bool is_reversed) {
    unsigned lanes = launch.threads - first < WARP ? launch.threads - first : WARP;
    for (Fiber *warp = &fibers[first];;) {
        unsigned shuffling = 0;
        for (unsigned step = 0; step < lanes; step++) {
            unsigned lane = is_reversed ? lanes - 1 - step : step;
            if (warp[lane].state == READY) resume(first + lane);
            shuffling += warp[lane].state == AT_SHUFFLE;
        }
        if (shuffling == 0) return;
        if (shuffling != WARP) fail("only part of a warp reached a shuffle");
        for (unsigned lane = 0; lane < WARP; lane++) {
            warp[lane].received = warp[lane ^ warp[lane].offset].sent;
            warp[lane].state = READY;
        }
    }
}

// Until each of its threads has ended or waits for the cluster.
void run_block() {
    // A missing barrier may show in only one order.
    bool is_reversed = blockIdx.x % 2;
    unsigned warps = (launch.threads + WARP - 1) / WARP;
    for (int line = -1; line;) {
        for (unsigned step = 0; step < warps; step++) run_warp(WARP * (is_reversed ? warps - 1 - step : step), is_reversed);
        line = 0;
        for (Fiber *fiber = fibers; fiber < fibers + launch.threads; fiber++) {
            if (fiber->state != AT_BARRIER) continue;
            if (line && line != fiber->line) fail("threads wait at different barriers");
            line = fiber->line;
            fiber->state = READY;
        }
    }
}

void run_cluster(unsigned first) {
    Range shared = launch.kernel->shared;
    size_t bytes = shared.end - shared.start;
    unsigned count = launch.cluster * launch.threads;
    if (bytes > SHARED_BYTES || count > MOST_FIBERS) fail("the emulator has no room for this cluster");
    memset(has_started, 0, sizeof has_started);
    for (unsigned waiting = count; waiting;) {
        for (unsigned at = 0; at < count; at++) all_fibers[at].state = READY;
        for (unsigned rank = 0; rank < launch.cluster; rank++) {
            blockIdx.x = first + rank;
            fibers = all_fibers + rank * launch.threads;
            has_started[rank] ? memcpy(shared.start, shared_memories[rank], bytes) : memset(shared.start, 0xff, bytes);
            has_started[rank] = true;
            run_block();
            if (launch.cluster > 1) memcpy(shared_memories[rank], shared.start, bytes);
        }
        waiting = 0;
        for (unsigned at = 0; at < count; at++)
            waiting += all_fibers[at].state == AT_CLUSTER_BARRIER && all_fibers[at].line == all_fibers->line;
        if (waiting % count) fail("only part of a cluster reached a barrier");
    }
}

bool holds(Range range, char *address, size_t bytes) {
    return range.start <= address && address < range.end && bytes <= size_t(range.end - address);
}

void check(char *address, size_t bytes, const char *verb) {
    if (address == (char *)&threadIdx || address == (char *)&blockIdx) return;
    if (holds({stacks[0], stacks[0] + sizeof stacks}, address, bytes)) return;
    if (holds({shared_memories[0], shared_memories[0] + sizeof shared_memories}, address, bytes)) return;
    for (unsigned at = 0; at < launch.buffer_count; at++)
        if (holds(launch.buffers[at], address, bytes)) return;
    if (holds(launch.kernel->image, address, bytes)) return;
    char message[100];
    snprintf(message, sizeof message, "%s %zu bytes outside its buffers", verb, bytes);
    fail(message);
}

} // namespace

void barrier(int line) {
    running->line = line;
    pause(AT_BARRIER);
}

void wait_for_cluster(int line) {
    running->line = line;
    pause(AT_CLUSTER_BARRIER);
}

void *in_block(unsigned rank, void *own) {
    if (rank >= launch.cluster || !has_started[rank]) fail("a block that has not started is written to");
    if (rank == blockIdx.x % launch.cluster) return own;
    return shared_memories[rank] + ((char *)own - launch.kernel->shared.start);
}

Word exchange(unsigned mask, Word value, int offset) {
    if (mask != ~0u || unsigned(offset) >= WARP) fail("a shuffle does not span one whole warp");
    running->sent = value;
    running->offset = offset;
    pause(AT_SHUFFLE);
    return running->received;
}

void fail(const char *message) {
    snprintf(failure, sizeof failure, "block %u, thread %u: %s", blockIdx.x, threadIdx.x, message);
    for (Fiber &fiber : all_fibers) fiber.is_started = false;
    _longjmp(abandoned, 1);
}

// Null, or what went wrong.
extern "C" const char *emulate(const Kernel *kernel, unsigned blocks, unsigned threads, unsigned cluster, bool cooperates,
                               const Word *arguments, const unsigned *widths, unsigned argument_count,
                               const Range *buffers, unsigned buffer_count) {
    if (blocks == 0 || blocks >> 31 || threads == 0 || threads > MOST_THREADS || cluster > MOST_BLOCKS || blocks % cluster)
        return "no GPU takes this grid";
    if (!kernel->takes(widths, argument_count)) return "the arguments do not fit the parameters";
    launch = {kernel, arguments, buffers, buffer_count, threads, cluster, cooperates};
    fibers = all_fibers;
    if (_setjmp(abandoned)) return failure;
    for (unsigned first = 0; first < blocks; first += cluster) {
        blockIdx.x = first;
        cooperates ? run_cluster(first) : resume(0);
    }
    return nullptr;
}

#define CHECKS_OF(bytes)                                                                     \
    void __asan_load##bytes##_noabort(char *address) { check(address, bytes, "reads"); }     \
    void __asan_store##bytes##_noabort(char *address) { check(address, bytes, "writes"); }

extern "C" {
CHECKS_OF(1) CHECKS_OF(2) CHECKS_OF(4) CHECKS_OF(8) CHECKS_OF(16)
void __asan_loadN_noabort(char *address, size_t bytes) { check(address, bytes, "reads"); }
void __asan_storeN_noabort(char *address, size_t bytes) { check(address, bytes, "writes"); }
void __asan_handle_no_return() {}
void __ubsan_handle_type_mismatch_v1_abort() { fail("a misaligned access"); }
void __ubsan_handle_out_of_bounds_abort() { fail("an index beyond a local or shared array"); }
void __ubsan_handle_divrem_overflow_abort() { fail("an integer division by zero"); }
}

} // namespace emulator
