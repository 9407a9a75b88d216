#include "cuda_host/block.h"

#include <algorithm>
#include <array>
#include <boost/context/fiber.hpp>
#include <cstring>
#include <span>
#include <vector>

#include "cuda_host/driver.h"
#include "cuda_host/machine.h"

namespace cuda_host {

uint3 thread_index;
uint3 block_index;
dim3 block_size;
dim3 grid_size;

namespace {

constexpr int kLanes = 32;
constexpr uint4 kNans{~0U, ~0U, ~0U, ~0U};

// What a thread is waiting at.
enum class Stop {
  kNothing,
  kShuffle,
  kLoadMatrices,
  kLoadTransposed,
  kMma,
  kHalfMma,
  kBarrier,
  kEnd
};

struct Copy {
  uint4* to;
  uint4 data;
  int group;
};

// Its fiber lasts as long as the process, and runs one kernel after another.
struct Thread {
  boost::context::fiber fiber;
  boost::context::fiber scheduler;
  Stop stop = Stop::kNothing;
  std::array<uint32_t, 6> given{};
  const uint4* row = nullptr;
  void* result = nullptr;
  std::vector<Copy> copies;
  int groups = 0;
};

using Warp = std::span<Thread, kLanes>;

Thread* running = nullptr;
const std::function<void()>* kernel = nullptr;
std::vector<uint4> shared;

void WaitAt(Stop stop) {
  Thread& self = *running;
  self.stop = stop;
  self.scheduler = std::move(self.scheduler).resume();
}

std::span<Thread> Threads(size_t count) {
  static auto* const pool = new Thread[1024];
  for (size_t i = 0; i < count; ++i) {
    if (pool[i].fiber) continue;
    // Sizes that differ keep the stacks' tops from all falling in one cache set.
    pool[i].fiber = {std::allocator_arg,
                     boost::context::fixedsize_stack((128 << 10) + 256 * (i % 61)),
                     [](boost::context::fiber&& scheduler) {
                       running->scheduler = std::move(scheduler);
                       for (;; WaitAt(Stop::kEnd)) (*kernel)();
                       return boost::context::fiber();
                     }};
  }
  return {pool, count};
}

bool IsSharedWord(const uint4* word) {
  const auto offset =
      reinterpret_cast<uintptr_t>(word) - reinterpret_cast<uintptr_t>(shared.data());
  return offset % sizeof(uint4) == 0 && offset / sizeof(uint4) < shared.size();
}

float HalfOf(uint32_t pair, int index) {
  return FromHalf(static_cast<uint16_t>(pair >> 16 * index));
}

void RunShuffle(Warp warp) {
  for (int lane = 0; lane < kLanes; ++lane)
    std::memcpy(warp[lane].result, warp[(lane ^ warp[lane].given[1]) % kLanes].given.data(), 4);
}

void RunLoadMatrices(Warp warp, bool transposed) {
  if (!std::ranges::all_of(warp, IsSharedWord, &Thread::row))
    return Fault("ldmatrix is misaligned or out of range");
  for (int lane = 0; lane < kLanes; ++lane) {
    for (int i = 0; i < 8; ++i) {
      int row = lane / 4;
      int column = 2 * (lane % 4) + i % 2;
      if (transposed) std::swap(row, column);
      std::memcpy(static_cast<char*>(warp[lane].result) + 2 * i,
                  reinterpret_cast<const char*>(warp[i / 2 * 8 + row].row) + 2 * column, 2);
    }
  }
}

// The layouts are those of the PTX manual's "Matrix Fragments for mma.m16n8k16".
void RunMma(Warp warp, bool half_sums) {
  ++machine().mma_count;
  float a[16][16];
  // GCC's vector type makes the tests several times faster.
  using Row = float __attribute__((vector_size(16)));
  Row b[16][2];
  for (int lane = 0; lane < kLanes; ++lane) {
    const int group = lane / 4;
    const int column = 2 * (lane % 4);
    const std::array<uint32_t, 6>& given = warp[lane].given;
#pragma GCC unroll 8
    for (int i = 0; i < 8; ++i)
      a[i < 2 || (i >= 4 && i < 6) ? group : group + 8][column + i % 2 + (i < 4 ? 0 : 8)] =
          HalfOf(given[i / 2], i % 2);
#pragma GCC unroll 4
    for (int i = 0; i < 4; ++i)
      b[column + i % 2 + (i < 2 ? 0 : 8)][group / 4][group % 4] = HalfOf(given[4 + i / 2], i % 2);
  }
  float products[16][8];
  for (int row = 0; row < 16; ++row) {
    Row sums[2] = {};
#pragma GCC unroll 16
    for (int k = 0; k < 16; ++k) {
      sums[0] += a[row][k] * b[k][0];
      sums[1] += a[row][k] * b[k][1];
    }
    std::memcpy(products[row], sums, sizeof(sums));
  }
  const float error = machine().mma_error + (half_sums ? machine().fp16_mma_error : 0);
  for (int lane = 0; lane < kLanes; ++lane) {
    for (int i = 0; i < 4; ++i) {
      const float product = products[lane / 4 + (i < 2 ? 0 : 8)][2 * (lane % 4) + i % 2] + error;
      if (half_sums) {
        uint32_t& pair = static_cast<uint32_t*>(warp[lane].result)[i / 2];
        const uint32_t sum = ToHalf(HalfOf(pair, i % 2) + product);
        pair = i % 2 == 0 ? (pair & 0xffff0000) | sum : (pair & 0xffff) | sum << 16;
      } else {
        static_cast<float*>(warp[lane].result)[i] += product;
      }
    }
  }
}

// Until every lane is at a barrier or has ended.
void RunWarp(Warp warp, unsigned first_thread) {
  for (;;) {
    for (unsigned lane = 0; lane < kLanes; ++lane) {
      if (warp[lane].stop >= Stop::kBarrier) continue;
      running = &warp[lane];
      thread_index = {first_thread + lane, 0, 0};
      running->fiber = std::move(running->fiber).resume();
    }
    const Stop stop = std::ranges::min_element(warp, {}, &Thread::stop)->stop;
    if (stop >= Stop::kBarrier) return;
    if (std::ranges::count(warp, stop, &Thread::stop) < kLanes) {
      Fault("a warp diverged at an instruction that needs all its lanes");
    } else if (stop == Stop::kShuffle) {
      RunShuffle(warp);
    } else if (stop == Stop::kLoadMatrices || stop == Stop::kLoadTransposed) {
      RunLoadMatrices(warp, stop == Stop::kLoadTransposed);
    } else {
      RunMma(warp, stop == Stop::kHalfMma);
    }
  }
}

void RunBlock(std::span<Thread> threads, bool backwards) {
  std::ranges::fill(shared, kNans);
  for (Thread& thread : threads) thread.stop = Stop::kNothing;
  for (;;) {
    for (size_t i = 0; i < threads.size(); i += kLanes) {
      const size_t first = backwards ? threads.size() - kLanes - i : i;
      RunWarp(threads.subspan(first).first<kLanes>(), first);
    }
    const size_t ended = std::ranges::count(threads, Stop::kEnd, &Thread::stop);
    if (ended == threads.size()) break;
    if (ended > 0) Fault("some threads ended while others waited at a barrier");
    for (Thread& thread : threads)
      thread.stop = thread.stop == Stop::kEnd ? Stop::kEnd : Stop::kNothing;
  }
  for (Thread& thread : threads) {
    if (!thread.copies.empty()) Fault("a thread ended with a copy in flight");
    thread.copies.clear();
    thread.groups = 0;
  }
}

}  // namespace

void RunGrid(dim3 grid, int threads, size_t shared_bytes, const std::function<void()>& thread) {
  static unsigned blocks_run = 0;
  kernel = &thread;
  block_size = threads;
  grid_size = grid;
  shared = std::vector<uint4>((shared_bytes + sizeof(uint4) - 1) / sizeof(uint4));
  for (unsigned block = 0; block < grid.x * grid.y; ++block) {
    block_index = {block % grid.x, block / grid.x, 0};
    RunBlock(Threads(threads), ++blocks_run % 3 == 0);
  }
}

uint4* SharedMemory() { return shared.data(); }
size_t SharedBytes() { return shared.size() * sizeof(uint4); }
void Barrier() { WaitAt(Stop::kBarrier); }

float ShuffleXor(unsigned lanes, float value, int distance) {
  if (lanes != ~0U) Fault("only shuffles of whole warps are emulated");
  running->given = {std::bit_cast<uint32_t>(value), static_cast<uint32_t>(distance)};
  running->result = &value;
  WaitAt(Stop::kShuffle);
  return value;
}

void CopyAsync(uint4* to, const uint4* from) {
  if (!IsSharedWord(to) || reinterpret_cast<uintptr_t>(from) % sizeof(uint4) != 0 ||
      !IsOnDevice(from, sizeof(uint4))) {
    return Fault("cp.async is misaligned or out of range");
  }
  *to = kNans;
  running->copies.push_back({to, *from, running->groups});
}

void CommitCopies() { ++running->groups; }

void WaitForCopies(int pending) {
  std::erase_if(running->copies, [&](const Copy& copy) {
    const bool lands = copy.group < running->groups - pending;
    if (lands) *copy.to = copy.data;
    return lands;
  });
}

void LoadMatrices(uint32_t (&to)[4], const uint4* row) {
  running->row = row;
  running->result = to;
  WaitAt(Stop::kLoadMatrices);
}

void LoadTransposed(uint32_t (&to)[4], const uint4* row) {
  running->row = row;
  running->result = to;
  WaitAt(Stop::kLoadTransposed);
}

void Mma(float (&sums)[4], uint4 a, uint32_t b0, uint32_t b1) {
  running->given = {a.x, a.y, a.z, a.w, b0, b1};
  running->result = sums;
  WaitAt(Stop::kMma);
}

void Mma(uint32_t (&sums)[2], uint4 a, uint32_t b0, uint32_t b1) {
  running->given = {a.x, a.y, a.z, a.w, b0, b1};
  running->result = sums;
  WaitAt(Stop::kHalfMma);
}

uint32_t MulAdd2(uint32_t a, uint32_t b, uint32_t c) {
  const auto half = [&](int i) -> uint32_t {
    return ToHalf(HalfOf(a, i) * HalfOf(b, i) + HalfOf(c, i));
  };
  return half(0) | half(1) << 16;
}

}  // namespace cuda_host
