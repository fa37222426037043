#include "libstore/compaction/segment_merge.h"

#include <algorithm>
#include <list>
#include <numeric>
#include <optional>
#include <set>

#include "libstore/base/cancellation.h"
#include "libstore/base/error.h"
#include "libstore/column/column_builder.h"
#include "libstore/column/sort_rows.h"
#include "libstore/segment/segment_scanner.h"

namespace stele {
namespace {

// Segments that are read at once.
constexpr size_t kMostOpenInputs = 64;

using Key = std::vector<Value>;

Key KeyAt(const Batch& rows, std::span<const size_t> columns, size_t row) {
  Key key;
  for (const size_t column : columns) key.push_back(rows.columns[column].ValueAt(row));
  return key;
}

struct Input {
  FileRecord file;
  // Of its first and last rows, dead or not.
  Key first_key;
  Key last_key;
};

// Reads one segment's live rows, and always holds the next few.
class Reader {
 public:
  Reader(const SegmentMerge& merge, const ScanSpec& spec, const FileRecord& file)
      : merge_(merge), scanner_(merge.layout.columns, spec), file_(file) {
    scanner_.Seek(merge.data_files.OpenSegment(file), {0, PagesFor(file.rows)},
                  merge.tablet.DeletedMask(file));
    Refill();
  }

  bool done() const { return rows_.rows == 0; }
  const Key& last_key() const { return last_key_; }

  // Of the rows that it holds.
  Batch TakeUpTo(const Key& limit) {
    size_t count = 0;
    for (size_t end = rows_.rows; count < end;) {
      const size_t middle = std::midpoint(count, end);
      if (limit < KeyAt(rows_, merge_.layout.sort_key, middle)) {
        end = middle;
      } else {
        count = middle + 1;
      }
    }
    Batch taken = rows_.Slice(0, count);
    rows_ = rows_.Slice(count, rows_.rows - count);
    if (done()) Refill();
    return taken;
  }

 private:
  void Refill() {
    if (!scanner_.Next(rows_)) {
      rows_ = {};
      return;
    }
    last_key_ = KeyAt(rows_, merge_.layout.sort_key, rows_.rows - 1);
    merge_.on_read(file_.bytes * rows_.rows / file_.rows);
  }

  const SegmentMerge& merge_;
  SegmentScanner scanner_;
  const FileRecord& file_;
  Batch rows_;
  Key last_key_;
};

// Cuts sorted rows into segments.
class Output {
 public:
  explicit Output(const SegmentMerge& merge) : merge_(merge) {
    for (const SegmentColumn& column : merge.layout.columns)
      columns_.emplace_back(column.type.physical());
  }

  void Append(const Batch& rows, RowSpan order) {
    while (!order.empty()) {
      const size_t count = std::min(order.size(), kMaxSegmentRows - columns_[0].size());
      size_t bytes = 0;
      for (size_t c = 0; c < columns_.size(); ++c) {
        columns_[c].Append(rows.columns[c], order.first(count));
        bytes += columns_[c].EstimateBytes();
      }
      order = order.subspan(count);
      if (columns_[0].size() == kMaxSegmentRows || bytes >= most_bytes_) Flush();
    }
  }

  std::vector<FileRecord> Finish() {
    if (columns_[0].size() != 0) Flush();
    return std::move(files_);
  }

 private:
  void Flush() {
    Batch rows{{}, columns_[0].size()};
    for (ColumnBuilder& column : columns_) rows.columns.push_back(column.Finish());
    files_.push_back(merge_.pending_files.Write(kSegmentSuffix, rows.rows, [&](WritableFile& file) {
      return WriteSegment(merge_.layout, rows, file);
    }));
  }

  const SegmentMerge& merge_;
  const size_t most_bytes_ = std::min(size_t{128} << 20, MemoryLimit() / 16);
  std::vector<ColumnBuilder> columns_;
  std::vector<FileRecord> files_;
};

Input Describe(const SegmentMerge& merge, const FileRecord& file) {
  Input input{file, {}, {}};
  if (merge.layout.sort_key.empty()) return input;
  const ScanSpec spec{merge.layout.sort_key, {}, {}, {}, {}};
  std::vector<size_t> columns(spec.columns.size());
  std::iota(columns.begin(), columns.end(), 0);
  SegmentScanner scanner(merge.layout.columns, spec);
  const std::shared_ptr<const Segment> segment = merge.data_files.OpenSegment(file);
  const auto read_page = [&](size_t page) {
    Batch rows;
    scanner.Seek(segment, {page, page + 1}, nullptr);
    Ensure(scanner.Next(rows), "a page holds rows");
    return rows;
  };
  input.first_key = KeyAt(read_page(0), columns, 0);
  const Batch last_page = read_page(PagesFor(file.rows) - 1);
  input.last_key = KeyAt(last_page, columns, last_page.rows - 1);
  return input;
}

// Each round takes, from every open input, the rows up to the least key that any of them has read
// to, and sorts just those. An input is opened when the merge gets to its first key.
std::vector<FileRecord> MergeOnce(const SegmentMerge& merge, std::span<const Input> inputs) {
  ScanSpec spec;
  spec.columns.resize(merge.layout.columns.size());
  std::iota(spec.columns.begin(), spec.columns.end(), 0);
  Output output(merge);
  std::list<Reader> readers;
  for (auto next = inputs.begin(); next != inputs.end() || !readers.empty();) {
    ThrowIfCancelled();
    std::optional<Key> limit;
    if (!readers.empty())
      limit = std::ranges::min_element(readers, {}, &Reader::last_key)->last_key();
    if (next != inputs.end() && (!limit || next->first_key < *limit)) {
      readers.emplace_back(merge, spec, (next++)->file);
    } else {
      std::vector<Batch> parts;
      for (Reader& reader : readers) parts.push_back(reader.TakeUpTo(*limit));
      std::erase_if(parts, [](const Batch& part) { return part.rows == 0; });
      const Batch rows = parts.size() == 1 ? parts[0] : Concatenate(parts);
      std::vector<SortColumn> keys;
      for (const size_t column : merge.layout.sort_key) keys.push_back({rows.columns[column], {}});
      Array<uint32_t> order(rows.rows);
      std::iota(order.begin(), order.end(), 0);
      if (parts.size() > 1 && !keys.empty()) order = SortRows(keys);
      output.Append(rows, order);
    }
    readers.remove_if([](const Reader& reader) { return reader.done(); });
  }
  return output.Finish();
}

// Deals inputs, which ascend by first key, into groups in which few overlap at any key.
std::vector<std::vector<Input>> GroupByOverlap(std::vector<Input> inputs) {
  std::vector<std::vector<Input>> groups;
  std::vector<std::multiset<Key>> open_until;
  for (Input& input : inputs) {
    size_t g = 0;
    for (; g < groups.size(); ++g) {
      open_until[g].erase(open_until[g].begin(), open_until[g].upper_bound(input.first_key));
      if (open_until[g].size() < kMostOpenInputs) break;
    }
    groups.resize(std::max(groups.size(), g + 1));
    open_until.resize(groups.size());
    open_until[g].insert(input.last_key);
    groups[g].push_back(std::move(input));
  }
  return groups;
}

}  // namespace

std::vector<FileRecord> SegmentMerge::Run(std::vector<FileRecord> inputs) const {
  std::erase_if(inputs,
                [&](const FileRecord& file) { return tablet.DeletedCount(file) == file.rows; });
  for (bool inputs_are_own = false;; inputs_are_own = true) {
    std::vector<Input> described;
    for (const FileRecord& file : inputs) described.push_back(Describe(*this, file));
    std::ranges::stable_sort(described, {}, &Input::first_key);
    const std::vector<std::vector<Input>> groups = GroupByOverlap(std::move(described));
    std::vector<FileRecord> outputs;
    for (const std::vector<Input>& group : groups) {
      std::ranges::move(MergeOnce(*this, group), std::back_inserter(outputs));
    }
    if (inputs_are_own) {
      for (const FileRecord& file : inputs) pending_files.Discard(file);
    }
    if (groups.size() <= 1) return outputs;
    pending_files.WaitUntilDurable();
    inputs = std::move(outputs);
  }
}

}  // namespace stele
