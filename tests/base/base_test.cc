#include <doctest/doctest.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <latch>
#include <random>
#include <thread>

#include "libstore/base/error.h"
#include "libstore/base/memory.h"
#include "libstore/base/names.h"
#include "libstore/base/threads.h"

namespace stele {
namespace {

TEST_CASE("live buffers never overlap, padding included") {
  std::mt19937 random(1);
  std::vector<std::pair<Buffer, uint8_t>> live(40);
  for (int round = 0; round < 600; ++round) {
    auto& [buffer, fill] = live[random() % live.size()];
    if (const uint8_t* const old = buffer.as<uint8_t>(); old != nullptr) {
      REQUIRE(old[0] == fill);
      REQUIRE(old[buffer.capacity() + Buffer::kPadding - 1] == fill);
    }
    const size_t bytes = random() % (size_t{2} << (random() % 22));
    buffer = Buffer(bytes);
    fill = static_cast<uint8_t>(round);
    REQUIRE(buffer.capacity() >= bytes);
    REQUIRE(reinterpret_cast<uintptr_t>(buffer.as<void>()) % 64 == 0);
    std::memset(buffer.as<void>(), fill, buffer.capacity() + Buffer::kPadding);
  }
}

TEST_CASE("the memory limit refuses an allocation and is whole again afterwards") {
  const size_t old_limit = MemoryLimit();
  const size_t before = MemoryInUse();
  SetMemoryLimit(before + (24 << 20));
  {
    const Buffer first(16 << 20);
    CHECK_THROWS_WITH_AS(Buffer(16 << 20), doctest::Contains("--memory-limit"), Error);
  }
  CHECK(MemoryInUse() == before);
  CHECK(Buffer(16 << 20).capacity() >= 16 << 20);
  SetMemoryLimit(old_limit);
}

TEST_CASE("a caller whose tasks are stuck holds up no other, which still gets help") {
  SetThreadCount(2);
  std::latch stuck(2);
  std::latch released(1);
  std::thread slow([&] {
    ParallelFor(2, [&](size_t) {
      stuck.count_down();
      released.wait();
    });
  });
  stuck.wait();
  std::latch both_run(2);
  std::array<std::thread::id, 2> threads;
  ParallelFor(2, [&](size_t i) {
    threads[i] = std::this_thread::get_id();
    both_run.arrive_and_wait();
  });
  CHECK(threads[0] != threads[1]);
  released.count_down();
  slow.join();
}

TEST_CASE("nested parallel loops run each task once") {
  SetThreadCount(4);
  std::vector<int> runs(2000, 0);
  ParallelFor(50, [&](size_t outer) {
    ParallelFor(40, [&](size_t inner) { ++runs[outer * 40 + inner]; });
  });
  CHECK(std::ranges::count(runs, 1) == 2000);
}

TEST_CASE("a parallel loop rethrows a task's error after all its tasks have ended") {
  SetThreadCount(4);
  std::atomic<int> running{0};
  const auto task = [&](size_t i) {
    if (i == 100) Fail(ErrorCode::kIo, "task {}", i);
    ++running;
    ParallelFor(3, [](size_t) {});
    --running;
  };
  CHECK_THROWS_WITH_AS(ParallelFor(1000, task), "task 100", Error);
  CHECK(running == 0);
}

TEST_CASE("only a near name is suggested") {
  const std::vector<std::string> names = {"orders", "order_lines", "id"};
  CHECK(DidYouMean("odrers", names) == "; did you mean 'orders'?");
  CHECK(DidYouMean("ORDERS", names) == "; did you mean 'orders'?");
  CHECK(DidYouMean("order_line", names) == "; did you mean 'order_lines'?");
  CHECK(DidYouMean("customers", names).empty());
  CHECK(DidYouMean("x", names).empty());
}

TEST_CASE("quoted text cannot drive the terminal, and is cut between characters") {
  CHECK(QuoteForMessage("a\x1b[2J\n") == "'a\\x1b[2J\\n'");
  CHECK(QuoteForMessage(std::string(79, 'a') + "\xC3\xA9") == "'" + std::string(79, 'a') + "...'");
}

}  // namespace
}  // namespace stele
