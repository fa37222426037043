#include "libexec/server/http/json_selection.h"

#include <utility>

#include "libexec/formats/json/row_splitter.h"
#include "libexec/formats/json_text.h"
#include "libexec/server/http/rewritten_source.h"

namespace stele {
namespace {

constexpr size_t kChunkBytes = 256 << 10;

class JsonSelector final : public RewrittenSource {
 public:
  JsonSelector(std::unique_ptr<ByteSource> source, JsonSelection selection)
      : RewrittenSource(std::move(source)), selection_(std::move(selection)), splitter_(name()) {}

 private:
  bool Rewrite(ByteSource& source, std::string& out) override {
    if (!chunker_) chunker_.emplace(source, kChunkBytes);
    const std::optional<JsonChunk> chunk = chunker_->Next();
    if (!chunk) return false;
    for (splitter_.Start(*chunk); splitter_.Next();) {
      if (!splitter_.problem().empty()) {
        AddBadRow(out);
        continue;
      }
      MinifyJson(splitter_.row(), document_);
      AddDocument(out);
    }
    return true;
  }

  void AddDocument(std::string& out) {
    const std::optional<std::string_view> root =
        selection_.root ? selection_.root->Find(document_, root_scratch_) : document_;
    if (!root) return AddBadRow(out);
    if (!root->starts_with('[')) return AddRow(*root, out);
    for (JsonItems items(*root); items.Next();) AddRow(items.value(), out);
  }

  void AddRow(std::string_view row, std::string& out) {
    if (selection_.fields.empty()) {
      if (!row.starts_with('{')) return AddBadRow(out);
      out.append(row).push_back('\n');
      return;
    }
    char before = '{';
    for (const JsonSelection::Field& field : selection_.fields) {
      const std::optional<std::string_view> value = field.path.Find(row, field_scratch_);
      if (!value) continue;
      out += std::exchange(before, ',');
      AppendJsonString(field.name, out);
      out.append(":").append(*value);
    }
    if (before == '{') return AddBadRow(out);
    out += "}\n";
  }

  // No column has this name.
  static void AddBadRow(std::string& out) { out += "{\"\":null}\n"; }

  const JsonSelection selection_;
  std::optional<JsonChunker> chunker_;
  JsonRowSplitter splitter_;
  std::string document_;
  std::string root_scratch_;
  std::string field_scratch_;
};

}  // namespace

std::unique_ptr<ByteSource> SelectJson(std::unique_ptr<ByteSource> source,
                                       JsonSelection selection) {
  return std::make_unique<JsonSelector>(std::move(source), std::move(selection));
}

}  // namespace stele
