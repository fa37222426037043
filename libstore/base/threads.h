#pragma once

#include <cstddef>
#include <functional>

namespace stele {

// How many threads, the caller's included, may work on one ParallelFor. Defaults to the cores that
// the process may use. Threads start only when there is work to split.
void SetThreadCount(size_t threads);
size_t ThreadCount();

// Runs task(0) ... task(count - 1), claimed in ascending order by the calling thread and by idle
// threads of the shared pool, and returns when all have ended. Tasks may run one after another, so
// one must not wait for a later one. Calls may nest, and may come from several threads.
// After a task throws, no other starts, and the first exception is rethrown.
void ParallelFor(size_t count, const std::function<void(size_t)>& task);

}  // namespace stele
