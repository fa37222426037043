#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "libexec/formats/result_writer.h"
#include "libexec/server/mysql/packets.h"
#include "libexec/server/mysql/protocol.h"
#include "libstore/base/error.h"

namespace stele::mysql {

// Writes what a server says to commands.
class Replies {
 public:
  explicit Replies(PacketChannel& channel) : channel_(channel) {}

  void SetCapabilities(uint32_t capabilities) { sends_eof_ = (capabilities & kDeprecateEof) == 0; }
  // For the packets from now on.
  void SetStatus(uint16_t status) { status_ = status; }
  PacketChannel& channel() { return channel_; }

  void Ok(uint64_t affected_rows = 0, size_t warnings = 0);
  void Failure(const Error& error);
  // What ends rows, and the answers that have that form.
  void End(size_t warnings = 0);
  // Their definitions, and what ends them. Writes nothing for none.
  void Columns(const std::vector<ResultColumn>& columns);
  // The answer to COM_FIELD_LIST.
  void Fields(const std::vector<ResultColumn>& columns, std::string_view table);

 private:
  void WriteOk(uint8_t header, uint64_t affected_rows, size_t warnings);

  PacketChannel& channel_;
  bool sends_eof_ = true;
  uint16_t status_ = kAutocommit;
};

// Streams a result's columns and rows. Its owner ends it, once the warnings are known.
class RowSender final : public ResultWriter {
 public:
  enum class Encoding : uint8_t { kText, kBinary };

  RowSender(Replies& replies, Encoding encoding) : replies_(replies), encoding_(encoding) {}

  void Begin(const std::vector<ResultColumn>& columns) override;
  void Write(const Batch& rows) override;
  void End() override {}

  bool has_begun() const { return !types_.empty(); }
  // A lost client fails the statement with Error(kCancelled), and makes this true.
  bool is_disconnected() const { return is_disconnected_; }

 private:
  template <typename Sending>
  void Guard(Sending send);
  void AppendTextValue(const Column& column, size_t row, DataType type, std::string& out);
  void AppendBinaryValue(const Column& column, size_t row, DataType type, std::string& out);
  void AppendTextRow(const Batch& rows, size_t row, std::string& out);
  void AppendBinaryRow(const Batch& rows, size_t row, std::string& out);

  Replies& replies_;
  const Encoding encoding_;
  std::vector<DataType> types_;
  std::string text_;
  bool is_disconnected_ = false;
};

}  // namespace stele::mysql
