#pragma once

#include <memory>
#include <optional>
#include <string>

#include "libexec/formats/json_text.h"
#include "libexec/formats/result_writer.h"

namespace stele {

// Streams the one document of --json to stdout. It stays valid when a statement fails part-way:
//   {"results":[{"columns":[{"name":"n","type":"BIGINT"}],"rows":[{"n":1}]}],"error":{...}}
class JsonReport final : public ResultWriter {
 public:
  JsonReport();

  void Begin(const std::vector<ResultColumn>& columns) override;
  void Write(const Batch& rows) override;
  void End() override;

  void Finish(const std::optional<JsonObject>& error);

 private:
  void PrintRows(std::string_view text);
  void CloseUnfinishedResult();

  std::unique_ptr<ResultWriter> rows_;
  std::string head_;  // Of the current result, until its first rows are printed.
  bool started_ = false;
  bool in_result_ = false;
};

}  // namespace stele
