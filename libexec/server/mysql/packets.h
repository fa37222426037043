#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "libexec/server/client_stream.h"

// Packets, and the fields in them. Integers are little-endian.
namespace stele::mysql {

// Cuts a byte stream into numbered packets, and joins and splits those of 16 MB or more.
class PacketChannel {
 public:
  explicit PacketChannel(ClientStream& stream) : stream_(stream) {}

  // Both send what was written first, and return a payload that lasts until the next read. They
  // throw Error for a packet that is too large or out of order, after which none can be read.
  std::string_view ReadCommand(size_t max_bytes);
  // Takes nothing beyond this packet from the stream, so that TLS can begin after it.
  std::string_view ReadAnswer(size_t max_bytes);

  // Append the payload to the result, and then call EndPacket. An unended one is dropped.
  std::string& BeginPacket();
  // Sends only when much is waiting, and blocks while the client does not take it.
  void EndPacket();
  void Flush();

 private:
  std::string_view Read(size_t max_bytes, bool is_command);
  void Take(char* to, size_t size, bool is_command, bool is_idle);
  void SendInPieces();

  ClientStream& stream_;
  uint8_t sequence_ = 0;
  char ahead_[16 << 10];
  std::string_view unread_;  // In ahead_.
  std::string payload_;
  std::string out_;
  size_t ended_bytes_ = 0;  // Of out_.
};

// Throws Error(kBadInput).
[[noreturn]] void FailMalformed(std::string_view problem);

// Takes a payload's fields from the front, and fails if they are not there.
class PayloadReader {
 public:
  explicit PayloadReader(std::string_view payload) : rest_(payload) {}

  bool at_end() const { return rest_.empty(); }
  std::string_view Bytes(uint64_t size);
  std::string_view Rest() { return Bytes(rest_.size()); }
  uint64_t Integer(size_t bytes);
  std::string_view CountedText();     // After its length-encoded size.
  std::string_view TerminatedText();  // Up to a zero byte, or the end.

 private:
  std::string_view rest_;
};

void AppendInteger(uint64_t value, size_t bytes, std::string& out);
void AppendCount(uint64_t value, std::string& out);  // Length-encoded.
void AppendCountedText(std::string_view text, std::string& out);
void AppendTerminatedText(std::string_view text, std::string& out);

}  // namespace stele::mysql
