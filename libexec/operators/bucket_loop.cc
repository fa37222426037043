#include "libexec/operators/bucket_loop.h"

#include <algorithm>
#include <numeric>

#include "libexec/operators/plan_peers.h"
#include "libstore/base/error.h"
#include "libstore/base/threads.h"

namespace stele {
namespace {

// A bucket with fewer rows is too few morsels for the threads to share.
constexpr double kLargeBucketRows = 1 << 18;

class RehearsalSink final : public Sink {
 public:
  bool Consume(Origin /*origin*/, Batch /*rows*/) override {
    Fail(ErrorCode::kInternal, "internal error: a bucket loop got rows that are in no bucket");
  }
};

// Otherwise the buckets take turns, and the threads share each one's morsels.
bool GivesEachThreadItsOwnBuckets(const Request& request, uint32_t buckets, size_t own_buckets) {
  const auto stored_rows = static_cast<double>(BucketedTableOf(request.node).live_rows());
  if (own_buckets > 1 && stored_rows < kLargeBucketRows * buckets) return true;
  const bool would_wait = request.out.sink().holds_drivers_back() &&
                          request.node.estimated_rows > kLargeBucketRows * buckets;
  return own_buckets >= 2 * ThreadCount() && !would_wait;
}

}  // namespace

bool ForEachBucket(const Request& request, uint32_t buckets,
                   const std::function<bool(const Request&)>& produce) {
  if (request.execution.loop != nullptr) {
    Ensure(request.execution.loop->buckets == buckets, "nested bucket loops agree on the count");
    return produce(request);
  }
  BucketLoop loop{buckets};
  const auto run = [&](Execution& execution, std::optional<uint32_t> bucket, const Pipeline& out) {
    execution.loop = &loop;
    execution.bucket = bucket;
    const bool wants_more = produce({execution, request.node, request.wanted, out});
    execution.loop = nullptr;
    execution.bucket.reset();
    return wants_more;
  };
  RehearsalSink no_rows;
  run(request.execution, std::nullopt, Pipeline(no_rows));

  std::vector<uint32_t> own(buckets);
  std::iota(own.begin(), own.end(), 0U);
  if (const auto* const held = OwnBucketsOf(request.execution, BucketedTableOf(request.node))) {
    own.assign(held->begin(), std::ranges::lower_bound(*held, buckets));
  }
  if (!GivesEachThreadItsOwnBuckets(request, buckets, own.size())) {
    for (const uint32_t bucket : own) {
      if (!run(request.execution, bucket, request.out)) return false;
    }
    return true;
  }
  const auto make_reader = [&]() -> Source::Reader {
    return [&run, &own, execution = request.execution](size_t morsel, Receiver& out) mutable {
      ForwardingSink sink(out);
      return run(execution, own[morsel], Pipeline(sink));
    };
  };
  return request.out.Run({own.size(), make_reader});
}

const TableSnapshot& BucketedTableOf(const PlanNode& tree) {
  const PlanNode* node = &tree;
  while (!node->children.empty()) node = node->children[0].get();
  const auto* const scan = node->As<ScanOp>();
  Ensure(scan != nullptr, "rows that are in buckets come from a table");
  return *scan->table;
}

}  // namespace stele
