// Fills many buffers in one launch. Run `cargo xtask ptx` after changing anything in this folder.
//
// A buffer is a row of 16-byte chunks, each a function of the seed, the argument and its own number. A thread
// block writes one tile of one buffer. The table of buffers is a kernel parameter, so a launch needs no copy.
#include "format.cuh"
#include "integers.cuh"
#include "normal.cuh"
#include "real.cuh"

// These constants and types mirror src/cuda/launch.rs.
constexpr u32 THREADS = 256;
constexpr u32 TILE_CHUNKS = 8192;
constexpr u32 MAX_JOBS = 64;

enum class Sampler : u8 {
    Constant, StandardNormal, Bell, ComplexBell, Flat, Coins, Bytes, Words, Uniform, Permutation, Rising,
};

struct Job {
    uint4* address;
    u64 chunks;
    u64 parameters[4];
    u32 argument;
    Sampler sampler;
    Format format;
    u16 element_bytes;
};

struct Launch {
    u64 seed;
    u32 first_tiles[MAX_JOBS];
    Job jobs[MAX_JOBS];
};

static_assert(sizeof(Launch) == 3848, "the host's Launch has this size");

inline uint4 chunk_of(u64 low, u64 high) { return {u32(low), u32(low >> 32), u32(high), u32(high >> 32)}; }

template <class F> uint4 map_words(uint4 x, F f) { return {f(x.x), f(x.y), f(x.z), f(x.w)}; }

// The part of a buffer that this thread block writes.
struct Tile {
    const Job& job;
    u64 first_chunk;

    template <class F> void store_chunks(F make_chunk) const {
        uint4* const address = job.address + first_chunk;
        const u32 count = u32(min(job.chunks - first_chunk, u64(TILE_CHUNKS)));
        // A tile never crosses a multiple of 2^32 chunks. Saying so lets part of Philox move out of the loop.
        const u32 low = u32(first_chunk), high = u32(first_chunk >> 32);
#pragma unroll 1
        for (u32 index = threadIdx.x; index < count; index += THREADS) {
            address[index] = make_chunk(Random::join(low + index, high));
        }
    }

    // As `store_chunks`, with more code and none of the loop's overhead: for the common fills.
    template <class F> void store_chunks_unrolled(F make_chunk) const {
        if (job.chunks - first_chunk < TILE_CHUNKS) {
            return store_chunks(make_chunk);
        }
        constexpr u32 UNROLL = 2;
        uint4* address = job.address + first_chunk + threadIdx.x;
        u32 low = u32(first_chunk) + threadIdx.x;
#pragma unroll 1
        for (u32 pass = 0; pass < TILE_CHUNKS / THREADS / UNROLL; ++pass) {
#pragma unroll
            for (u32 step = 0; step < UNROLL; ++step, address += THREADS, low += THREADS) {
                *address = make_chunk(Random::join(low, u32(first_chunk >> 32)));
            }
        }
    }

    // For any element type, from one integer per position.
    template <class F> void store_elements(F make_value) const {
        const u32 bits = 8 * job.element_bytes, per_chunk = 128 / bits;
        const u64 mask = bits >= 64 ? ~0ull : (1ull << bits) - 1;
        store_chunks([&](u64 chunk) {
            u64 low = 0, high = 0;
#pragma unroll 1
            for (u32 lane = 0; lane < per_chunk; ++lane) {
                const u64 element = encode(job.format, make_value(chunk * per_chunk + lane)) & mask;
                const u64 shifted = element << (lane * bits % 64);
                if (lane * bits < 64) {
                    low |= shifted;
                } else {
                    high |= shifted;
                }
            }
            return chunk_of(low, high);
        });
    }
};

template <u32 (*TO_FP8)(float)> u32 pack_fp8(float2 a, float2 b) {
    return TO_FP8(a.x) | TO_FP8(a.y) << 8 | TO_FP8(b.x) << 16 | TO_FP8(b.y) << 24;
}

inline uint4 pack_f32(float2 a, float2 b) {
    return {__float_as_uint(a.x), __float_as_uint(a.y), __float_as_uint(b.x), __float_as_uint(b.y)};
}

template <u32 (*TO_FP8)(float)> void fill_normal_fp8(Tile tile, Random random) {
    const auto four = [](u32 first, u32 second) {
        return pack_fp8<TO_FP8>(narrow_normal_pair(first, 1), narrow_normal_pair(second, 1));
    };
    tile.store_chunks([&](u64 chunk) {
        const uint4 a = random.block(2 * chunk), b = random.block(2 * chunk + 1);
        return uint4{four(a.x, a.y), four(a.z, a.w), four(b.x, b.y), four(b.z, b.w)};
    });
}

template <u32 (*PACK)(float2)> void fill_normal_16(Tile tile, Random random, float gain) {
    tile.store_chunks_unrolled([&](u64 chunk) {
        const uint4 x = random.block(chunk);
        // Three polynomials in four keep both kinds of unit about equally busy.
        return uint4{PACK(narrow_normal_pair<true>(x.x, gain)), PACK(narrow_normal_pair<true>(x.y, gain)),
                     PACK(narrow_normal_pair<true>(x.z, gain)), PACK(narrow_normal_pair<false>(x.w, gain))};
    });
}

inline void fill_standard_normal(Tile tile, Random random) {
    switch (tile.job.format) {
    case Format::E4M3: return fill_normal_fp8<to_e4m3>(tile, random);
    case Format::E5M2: return fill_normal_fp8<to_e5m2>(tile, random);
    case Format::F16: return fill_normal_16<pack_f16>(tile, random, 1);
    case Format::BF16: return fill_normal_16<cut_to_bf16>(tile, random, BF16_CUT_GAIN);
    default:
        return tile.store_chunks_unrolled([&](u64 chunk) {
            const uint4 x = random.block(chunk);
            return pack_f32(normal_pair(x.x, x.y, 1), normal_pair(x.z, x.w, 1));
        });
    }
}

template <class T> Real<T> real_of(const Job& job) {
    const auto parameter = [&](int index) { return T(__longlong_as_double(job.parameters[index])); };
    const Curve curve = job.sampler == Sampler::Flat ? Curve::Flat : Curve::Bell;
    const T odd_centre = job.sampler == Sampler::ComplexBell ? 0 : parameter(0);
    return {curve, parameter(0), odd_centre, parameter(1), parameter(2), parameter(3)};
}

inline void fill_wide_real(Tile tile, Random random) {
    const Real<double> real = real_of<double>(tile.job);
    if (tile.job.format == Format::Integer) {
        return tile.store_elements([&](u64 position) {
            const double2 pair = wide_real_pair(real, random.block(position / 2));
            return __double2ll_rn(position % 2 ? pair.y : pair.x);
        });
    }
    tile.store_chunks([&](u64 chunk) {
        const double2 pair = wide_real_pair(real, random.block(chunk));
        return chunk_of(__double_as_longlong(pair.x), __double_as_longlong(pair.y));
    });
}

inline void fill_real(Tile tile, Random random) {
    const Format format = tile.job.format;
    const Real<float> real = real_of<float>(tile.job);
    const auto from_block = [&](u64 number, auto pack) {
        const uint4 x = random.block(number);
        return pack(real_pair(real, x.x, x.y), real_pair(real, x.z, x.w));
    };
    switch (format) {
    case Format::E4M3:
    case Format::E5M2:
        return tile.store_chunks([&](u64 chunk) {
            return map_words({0, 1, 2, 3}, [&](u32 word) {
                return from_block(4 * chunk + word, [&](float2 a, float2 b) {
                    return format == Format::E4M3 ? pack_fp8<to_e4m3>(a, b) : pack_fp8<to_e5m2>(a, b);
                });
            });
        });
    case Format::F16:
    case Format::BF16:
        return tile.store_chunks([&](u64 chunk) {
            const auto pack = [&](float2 a, float2 b) {
                return format == Format::F16 ? Random::join(pack_f16(a), pack_f16(b))
                                             : Random::join(pack_bf16(a), pack_bf16(b));
            };
            return chunk_of(from_block(2 * chunk, pack), from_block(2 * chunk + 1, pack));
        });
    case Format::F32:
        return tile.store_chunks([&](u64 chunk) {
            return from_block(chunk, [](float2 a, float2 b) { return pack_f32(a, b); });
        });
    default: return fill_wide_real(tile, random);
    }
}

// 32 blocks make 8 rows of 32 chunks, a row from each bit of their bytes. A warp writes those rows.
inline void fill_coins(Tile tile, Random random) {
    constexpr u32 ROW = 32, BITS = 8;
    const u32 count = u32(min(tile.job.chunks - tile.first_chunk, u64(TILE_CHUNKS)));
    uint4* const address = tile.job.address + tile.first_chunk;
#pragma unroll 1
    for (u32 block = threadIdx.x; block < TILE_CHUNKS / BITS; block += THREADS) {
        const uint4 x = random.block(tile.first_chunk / BITS + block);
#pragma unroll
        for (u32 bit = 0; bit < BITS; ++bit) {
            const u32 index = (block / ROW * BITS + bit) * ROW + block % ROW;
            if (index < count) {
                address[index] = map_words(x, [&](u32 bits) { return bits >> bit & 0x01010101; });
            }
        }
    }
}

inline void fill_words(Tile tile, Random random, u32 low, u32 count) {
    const auto four = [&](u64 number) {
        return map_words(random.block(number), [&](u32 bits) { return uniform_word(bits, low, count); });
    };
    if (tile.job.element_bytes == 4) {
        return tile.store_chunks(four);
    }
    const auto halves = [](u32 first, u32 second) { return __byte_perm(first, second, 0x5410); };
    tile.store_chunks([&](u64 chunk) {
        const uint4 a = four(2 * chunk), b = four(2 * chunk + 1);
        return uint4{halves(a.x, a.y), halves(a.z, a.w), halves(b.x, b.y), halves(b.z, b.w)};
    });
}

inline void fill_uniform(Tile tile, Random random, i64 low, u64 count) {
    if (tile.job.format != Format::Integer || count >> 32 != 0) {
        return tile.store_elements([&](u64 position) { return uniform(random.wide(position), low, count); });
    }
    // The same values as `uniform`, from half the multiplications.
    const auto value = [&](u32 low_bits, u32 high_bits) {
        return low + ((u64(high_bits) * u32(count) + __umulhi(low_bits, u32(count))) >> 32);
    };
    if (tile.job.element_bytes == 8) {
        return tile.store_chunks_unrolled([&](u64 chunk) {
            const uint4 x = random.block(chunk);
            return chunk_of(value(x.x, x.y), value(x.z, x.w));
        });
    }
    // Four bytes: every range of a narrower integer goes to another sampler.
    tile.store_chunks([&](u64 chunk) {
        const uint4 a = random.block(2 * chunk), b = random.block(2 * chunk + 1);
        return uint4{u32(value(a.x, a.y)), u32(value(a.z, a.w)), u32(value(b.x, b.y)), u32(value(b.z, b.w))};
    });
}

// Unasked, the compiler takes so many registers for the rare fills that only four blocks fit on a processor.
extern "C" __global__ void __launch_bounds__(THREADS, 8) fill(const __grid_constant__ Launch launch) {
    // The last job that starts at or before this tile. Unused entries start at the greatest u32.
    u32 index = 0;
#pragma unroll
    for (u32 step = MAX_JOBS / 2; step > 0; step /= 2) {
        index += launch.first_tiles[index + step] <= blockIdx.x ? step : 0;
    }
    const Job job = launch.jobs[index];
    const Tile tile = {job, u64(blockIdx.x - launch.first_tiles[index]) * TILE_CHUNKS};
    const Random random = {launch.seed, job.argument};
    const u64 first = job.parameters[0], second = job.parameters[1];

    switch (job.sampler) {
    case Sampler::Constant: return tile.store_chunks([&](u64) { return chunk_of(first, second); });
    case Sampler::StandardNormal: return fill_standard_normal(tile, random);
    case Sampler::Bell:
    case Sampler::ComplexBell:
    case Sampler::Flat: return fill_real(tile, random);
    case Sampler::Coins: return fill_coins(tile, random);
    case Sampler::Bytes:
        return tile.store_chunks_unrolled([&](u64 chunk) {
            return map_words(random.block(chunk), [&](u32 bits) { return uniform_bytes(bits, first, second); });
        });
    case Sampler::Words: return fill_words(tile, random, first, second);
    case Sampler::Uniform: return fill_uniform(tile, random, first, second);
    case Sampler::Permutation:
        return tile.store_elements([&](u64 position) { return permuted(random, position, first); });
    case Sampler::Rising:
        return tile.store_elements([&](u64 position) { return rising(random, position, first, second); });
    }
}
