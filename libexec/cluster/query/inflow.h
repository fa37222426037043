#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "libexec/cluster/query/plan_sites.h"
#include "libexec/cluster/query/query_links.h"
#include "libexec/cluster/query/sorted_merge.h"
#include "libexec/pipeline/pipeline.h"

namespace stele {

// The receiving end of an exchange on one node, which may be none of its receivers.
//
// It has no threads. Those that run the exchange's input also pass on what has arrived: between
// batches, and whenever they would wait. A node that waits thus goes on taking rows for every
// exchange around it, so nodes never wait for each other in a circle.
class Inflow {
 public:
  // Rows arrive in the forms `physicals`, and `out` gets the first `out_columns`. `order` is that
  // of a merge. `outer` is the exchange whose input this is part of, if any.
  Inflow(QueryLinks& links, Inflow* outer, const RowMove& move, std::vector<Physical> physicals,
         size_t out_columns, std::vector<SortKey> order, const Pipeline& out);

  // Passes on what has arrived, unless enough other threads are doing so.
  void Drain();
  void DrainUntil(const std::function<bool()>& is_done);
  // Passes on all the rest. False: `out` wants no more.
  bool Finish();

 private:
  struct Turn {
    size_t driver = 0;
    size_t morsel = 0;
    std::optional<RowParcel> parcel = {};
    Batch merged = {};
  };

  bool PassOnSome();
  std::optional<Turn> TakeTurn();
  bool TakeRows(Turn& turn);
  bool Drive(Turn& turn);
  std::vector<Batch> Unpack(RowParcel parcel) const;
  bool IsExhausted();

  QueryLinks& links_;
  Inflow* const outer_;
  const uint32_t stream_;
  const NodeRanks senders_;
  const std::vector<Physical> physicals_;
  const size_t out_columns_;
  const Pipeline& out_;
  std::vector<std::unique_ptr<Pipeline::Driver>> drivers_;

  std::mutex mutex_;
  std::optional<SortedMerge> merge_;
  std::vector<size_t> idle_;
  size_t turns_ = 0;
  bool out_wants_more_ = true;
};

}  // namespace stele
