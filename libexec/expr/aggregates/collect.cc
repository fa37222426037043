// The aggregates that list their inputs in order. Their arguments are a text, the separator, and
// then each sort key followed by its direction, such as 'DESC NULLS LAST'.
#include <bit>
#include <cmath>
#include <limits>
#include <numeric>
#include <string>
#include <vector>

#include "libexec/expr/aggregates/accumulators.h"
#include "libstore/base/cancellation.h"
#include "libstore/base/error.h"

namespace stele {
namespace {

// Each appends bytes that sort as the value does, and of which no other value's are a prefix.
void AppendOrdered(int64_t value, std::string& key) {
  const uint64_t bytes = __builtin_bswap64(static_cast<uint64_t>(value) ^ uint64_t{1} << 63);
  key.append(reinterpret_cast<const char*>(&bytes), sizeof bytes);
}

void AppendOrdered(Int128 value, std::string& key) {
  AppendOrdered(static_cast<int64_t>(value >> 64), key);
  AppendOrdered(static_cast<int64_t>(value) ^ std::numeric_limits<int64_t>::min(), key);
}

void AppendOrdered(double value, std::string& key) {
  constexpr int64_t kMax = std::numeric_limits<int64_t>::max();
  const int64_t magnitude = std::bit_cast<int64_t>(value) & kMax;
  AppendOrdered(std::isnan(value) ? kMax : value < 0 ? -magnitude : magnitude, key);
}

void AppendOrdered(const StringRef& value, std::string& key) {
  for (const char byte : value.view()) {
    key += byte;
    if (byte == '\0') key += '\1';
  }
  key.append(2, '\0');
}

void AppendSortKey(const Column& values, size_t row, std::string_view direction, std::string& key) {
  if (values.IsNull(row)) {
    key += direction.ends_with("FIRST") ? '\0' : '\2';
    return;
  }
  key += '\1';
  const size_t begin = key.size();
  VisitPhysical(values.physical(), [&]<typename T>(std::type_identity<T>) {
    AppendOrdered(values.values<T>()[row], key);
  });
  if (!direction.starts_with("DESC")) return;
  for (size_t i = begin; i < key.size(); ++i) key[i] = static_cast<char>(~key[i]);
}

struct Item {
  const char* bytes;
  size_t key_size;
  size_t text_size;
  size_t link;  // For its holder's use.

  std::string_view key() const { return {bytes, key_size}; }
  std::string_view text() const { return {bytes + key_size, text_size}; }

  // Ties go by the text, so that the result never depends on the order of the rows.
  int Compare(const Item& other) const {
    const int order = key().compare(other.key());
    return order != 0 ? order : text().compare(other.text());
  }
};

Item MakeItem(std::string_view key, std::string_view text, size_t link, StringHeap& heap) {
  char* const bytes = heap.Allocate(key.size() + text.size());
  text.copy(bytes + key.copy(bytes, key.size()), text.size());
  return {bytes, key.size(), text.size(), link};
}

std::vector<Column> Flattened(std::span<const Column> args) {
  std::vector<Column> flat;
  for (const Column& arg : args) flat.push_back(arg.Flatten());
  return flat;
}

// Calls visit(row, key, text) for each of these rows that is listed.
template <typename Visit>
void ForEachListed(const std::vector<Column>& flat, size_t begin, size_t end, Visit visit) {
  std::string key;
  for (size_t row = begin; row < end; ++row) {
    if (flat[0].IsNull(row) || flat[1].IsNull(row)) continue;
    key.clear();
    for (size_t i = 2; i < flat.size(); i += 2) {
      AppendSortKey(flat[i], row, flat[i + 1].TextAt(row).view(), key);
    }
    const StringRef text = flat[0].TextAt(row);
    visit(row, key, text.view());
  }
}

struct ListForm {
  explicit ListForm(const AggregateCall& call)
      : name(FunctionName(call)), makes_array(call.type.is_json()) {}

  void CheckSize(size_t bytes) const {
    if (bytes + (makes_array ? 2 : 0) <= kMaxStringBytes) return;
    Fail(ErrorCode::kLimitExceeded, "a result of {} is longer than the limit of {} bytes", name,
         kMaxStringBytes);
  }

  // Of text(i) for each i below `count`.
  template <typename Text>
  std::optional<StringRef> Join(size_t count, Text text, StringHeap& heap) const {
    if (count == 0 && !makes_array) return {};
    std::string joined(makes_array ? 1 : 0, '[');
    for (size_t i = 0; i < count; ++i) {
      if (i > 0) joined += separator;
      joined += text(i);
      CheckSize(joined.size() - (makes_array ? 1 : 0));
    }
    if (makes_array) joined += ']';
    return heap.Copy(joined);
  }

  std::string_view name;
  bool makes_array;
  std::string separator;
};

// An item's link is the one before it in its group.
class Collector final : public ValueKeeper {
 public:
  explicit Collector(const AggregateCall& call) : form_(call) {}

  void Resize(size_t groups) override { last_items_.resize(groups, kNoItem); }

  void Update(std::span<const Column> args, RowSpan groups) override {
    const std::vector<Column> flat = Flattened(args);
    ForEachListed(flat, 0, groups.size(),
                  [&](size_t row, std::string_view key, std::string_view text) {
                    if (items_.empty()) form_.separator = flat[1].TextAt(row).view();
                    Add(groups[row], key, text);
                  });
  }

  void Merge(const Accumulator& other, RowSpan sources, RowSpan targets) override {
    const auto& from = static_cast<const Collector&>(other);
    if (items_.empty()) form_.separator = from.form_.separator;
    for (size_t i = 0; i < sources.size(); ++i) {
      for (size_t at = from.last_items_[sources[i]]; at != kNoItem; at = from.items_[at].link) {
        Add(targets[i], from.items_[at].key(), from.items_[at].text());
      }
    }
  }

  Column Finish(size_t first, size_t count) const override {
    auto texts = std::make_shared<StringHeap>();
    Array<Item> items;
    Column result = CollectResults<StringRef>(Physical::kString, count, [&](size_t i) {
      items.clear();
      for (size_t at = last_items_[first + i]; at != kNoItem; at = items_[at].link) {
        items.push_back(items_[at]);
      }
      std::sort(items.begin(), items.end(),
                [](const Item& a, const Item& b) { return a.Compare(b) < 0; });
      return form_.Join(
          items.size(), [&](size_t n) { return items[n].text(); }, *texts);
    });
    result.mutable_heap().Retain(std::move(texts));
    return result;
  }

 private:
  static constexpr size_t kNoItem = std::numeric_limits<size_t>::max();

  void Add(uint32_t group, std::string_view key, std::string_view text) {
    items_.push_back(MakeItem(key, text, last_items_[group], heap_));
    last_items_[group] = items_.size() - 1;
  }

  ListForm form_;
  Array<size_t> last_items_;
  Array<Item> items_;
  StringHeap heap_;
};

// The lists of the frames in one stretch, whose items are sorted and joined once. Where a frame's
// items lie together in that order, its text is a part of the whole, and is not copied.
class StretchLists {
 public:
  StretchLists(const AggregateCall& call, const std::vector<Column>& flat, FrameStretch stretch,
               StringHeap& texts)
      : form_(call), first_row_(stretch.first_row), texts_(texts) {
    Array<Item> items;
    StringHeap heap;
    ForEachListed(flat, first_row_, stretch.end_row,
                  [&](size_t row, std::string_view key, std::string_view text) {
                    if (items.empty()) form_.separator = flat[1].TextAt(row).view();
                    items.push_back(MakeItem(key, text, row - first_row_, heap));
                  });
    std::sort(items.begin(), items.end(), [](const Item& a, const Item& b) {
      const int order = a.Compare(b);
      return order != 0 ? order < 0 : a.link < b.link;
    });
    if (call.distinct) {
      const auto same = [](const Item& a, const Item& b) { return a.Compare(b) == 0; };
      items.resize(
          static_cast<size_t>(std::unique(items.begin(), items.end(), same) - items.begin()));
    }
    JoinAll(items);
    RankRows(items, stretch.end_row - first_row_);
  }

  std::optional<StringRef> Of(uint32_t begin, uint32_t end) {
    const std::pair span(listed_before_[begin - first_row_], listed_before_[end - first_row_]);
    if (span != last_span_) last_list_ = OfListed(span.first, span.second);
    last_span_ = span;
    return last_list_;
  }

 private:
  void JoinAll(const Array<Item>& items) {
    starts_.push_back(0);
    for (size_t i = 0; i < items.size(); ++i) {
      starts_.push_back(starts_[i] + items[i].text_size + form_.separator.size());
    }
    joined_ = texts_.Allocate(starts_[items.size()]);
    for (size_t i = 0; i < items.size(); ++i) {
      char* const next = joined_ + starts_[i];
      form_.separator.copy(next + items[i].text().copy(next, items[i].text_size),
                           std::string::npos);
    }
  }

  void RankRows(const Array<Item>& items, size_t rows) {
    listed_before_.resize(rows + 1, 0);
    for (const Item& item : items) listed_before_[item.link + 1] = 1;
    std::partial_sum(listed_before_.begin(), listed_before_.end(), listed_before_.begin());
    ranks_.resize(items.size());
    for (uint32_t rank = 0; rank < items.size(); ++rank) {
      ranks_[listed_before_[items[rank].link]] = rank;
    }
    is_cut_.push_back(1);
    for (uint32_t i = 0, highest = 0; i < ranks_.size(); ++i) {
      highest = std::max(highest, ranks_[i]);
      is_cut_.push_back(highest == i ? 1 : 0);
    }
  }

  std::string_view TextOfRanks(uint32_t first, uint32_t end) const {
    return {joined_ + starts_[first], starts_[end] - starts_[first] - form_.separator.size()};
  }

  std::optional<StringRef> OfListed(uint32_t first, uint32_t end) {
    if (first < end && is_cut_[first] != 0 && is_cut_[end] != 0) {
      const std::string_view text = TextOfRanks(first, end);
      form_.CheckSize(text.size());
      if (!form_.makes_array) return StringRef(text);
      return form_.Join(
          1, [&](size_t) { return text; }, texts_);
    }
    std::vector<uint32_t> ranks(ranks_.begin() + first, ranks_.begin() + end);
    std::sort(ranks.begin(), ranks.end());
    return form_.Join(
        ranks.size(), [&](size_t i) { return TextOfRanks(ranks[i], ranks[i] + 1); }, texts_);
  }

  ListForm form_;
  uint32_t first_row_;
  StringHeap& texts_;
  char* joined_ = nullptr;  // The items in order, each followed by the separator.
  Array<size_t> starts_;
  Array<uint32_t> listed_before_;  // For each row, and for the end.
  Array<uint32_t> ranks_;          // Of the listed rows.
  Array<uint8_t> is_cut_;          // Whether the listed rows before this one have the lowest ranks.
  std::optional<std::pair<uint32_t, uint32_t>> last_span_;
  std::optional<StringRef> last_list_;
};

}  // namespace

std::unique_ptr<Accumulator> MakeCollector(const AggregateCall& call) {
  return std::make_unique<Collector>(call);
}

Column CollectFrames(const AggregateCall& call, std::span<const Column> args, RowSpan begins,
                     RowSpan ends) {
  const std::vector<Column> flat = Flattened(args);
  auto texts = std::make_shared<StringHeap>();
  FrameStretch stretch;
  std::optional<StretchLists> lists;
  Column result = CollectResults<StringRef>(Physical::kString, begins.size(), [&](size_t i) {
    ThrowIfCancelled();
    if (begins[i] == ends[i]) {
      return call.type.is_json() ? std::optional(StringRef("[]")) : std::nullopt;
    }
    if (!stretch.Holds(begins[i], ends[i])) {
      stretch = FrameStretch(begins, ends, i);
      lists.emplace(call, flat, stretch, *texts);
    }
    return lists->Of(begins[i], ends[i]);
  });
  result.mutable_heap().Retain(std::move(texts));
  return result;
}

}  // namespace stele
