// Enough of CUDA for the native compiler's kernels to run on a CPU. cuda_emulator.cpp schedules their threads.
#pragma once

// The C functions alone, which are quick to read.
#define _GLIBCXX_INCLUDE_NEXT_C_HEADERS
#include <math.h>

#define __global__
#define __device__
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __cluster_dims__(...)
#define __align__(bytes) __attribute__((aligned(bytes)))
// In one section, which is poisoned before each block.
#define __shared__ static __attribute__((section("shared_memory")))
#define __syncthreads() emulator::barrier(__LINE__)
#define announce_opening()
#define await_opening() emulator::wait_for_cluster(__LINE__)
#define receive(box, bytes) (emulator::wait_for_cluster(__LINE__), emulator::expect(*box, bytes))
#define UNCHECKED __attribute__((no_sanitize("kernel-address", "undefined")))

namespace emulator {

typedef unsigned long long Word;

struct Index {
    unsigned x;
};

struct Range {
    char *start, *end;
};

struct Kernel {
    void (*thread)(const Word *arguments);
    // Whether its parameters are as many and as wide as these arguments.
    bool (*takes)(const unsigned *widths, unsigned count);
    Range shared, image;
};

void barrier(int line);
void wait_for_cluster(int line);
void *in_block(unsigned rank, void *own);
Word exchange(unsigned mask, Word value, int offset);
[[noreturn]] void fail(const char *message);

inline void expect(Word arrived, Word bytes) {
    if (arrived != bytes) fail("a mailbox gets other bytes than it waits for");
}

template <class To, class From> UNCHECKED To bits_as(From from) {
    To to{};
    __builtin_memcpy(&to, &from, sizeof to < sizeof from ? sizeof to : sizeof from);
    return to;
}

template <unsigned long... positions> struct Positions {};

template <class... Parameters, unsigned long... positions>
UNCHECKED void call_with(void (*kernel)(Parameters...), const Word *arguments, Positions<positions...>) {
    kernel(bits_as<Parameters>(arguments[positions])...);
}

template <class... Parameters> UNCHECKED void call(void (*kernel)(Parameters...), const Word *arguments) {
    call_with(kernel, arguments, Positions<__integer_pack(sizeof...(Parameters))...>{});
}

template <class... Parameters>
UNCHECKED bool takes(void (*)(Parameters...), const unsigned *widths, unsigned count) {
    return count == sizeof...(Parameters) && ((sizeof(Parameters) == *widths++) && ...);
}

} // namespace emulator

extern emulator::Index threadIdx, blockIdx;
extern "C" {
extern char __start_shared_memory[] __attribute__((weak, visibility("hidden")));
extern char __stop_shared_memory[] __attribute__((weak, visibility("hidden")));
extern char __ehdr_start[] __attribute__((visibility("hidden"))), _end[] __attribute__((visibility("hidden")));
}

#define EXPORT_KERNEL(name, kernel)                                                                            \
    static UNCHECKED void name##_thread(const emulator::Word *arguments) { emulator::call(kernel, arguments); } \
    static UNCHECKED bool name##_takes(const unsigned *widths, unsigned count) {                               \
        return emulator::takes(kernel, widths, count);                                                         \
    }                                                                                                          \
    emulator::Kernel name = {                                                                                  \
        name##_thread, name##_takes, {__start_shared_memory, __stop_shared_memory}, {__ehdr_start, _end}};

static inline void open_mailbox(emulator::Word *box) { *box = 0; }

template <class T, class Value> static void send(emulator::Word *box, unsigned rank, T *place, Value value) {
    *(T *)emulator::in_block(rank, place) = value;
    *(emulator::Word *)emulator::in_block(rank, box) += sizeof(T);
}

template <class T> static T __shfl_xor_sync(unsigned mask, T value, int offset) {
    return emulator::bits_as<T>(emulator::exchange(mask, emulator::bits_as<emulator::Word>(value), offset));
}

template <class T, class Value> static T atomicAdd(T *address, Value value) {
    T old = *address;
    *address = old + (T)value;
    return old;
}

template <class T> static T atomicCAS(T *address, T expected, T value) {
    T old = *address;
    *address = old == expected ? value : old;
    return old;
}

static inline void __trap() { emulator::fail("the kernel trapped"); }
static inline unsigned __umulhi(unsigned a, unsigned b) { return (emulator::Word)a * b >> 32; }
static inline unsigned __float_as_uint(float value) { return __builtin_bit_cast(unsigned, value); }
static inline float __uint_as_float(unsigned bits) { return __builtin_bit_cast(float, bits); }
static inline double __longlong_as_double(long long bits) { return __builtin_bit_cast(double, bits); }
static inline float rsqrtf(float value) { return 1 / sqrt((double)value); }
static inline double rsqrt(double value) { return 1 / sqrt(value); }
