#include "libexec/server/mysql/packets.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "libstore/base/error.h"

namespace stele::mysql {
namespace {

constexpr size_t kHeaderBytes = 4;
constexpr size_t kMaxPieceBytes = 0xFFFFFF;  // A piece of this size is followed by another.
constexpr size_t kFlushBytes = 64 << 10;
// Memory is taken in such steps as bytes arrive, and larger buffers are not kept.
constexpr size_t kStepBytes = 256 << 10;

// The first byte of a length-encoded integer of 2, 3 or 8 more bytes.
constexpr uint8_t kTwoBytes = 0xFC;
constexpr uint8_t kThreeBytes = 0xFD;
constexpr uint8_t kEightBytes = 0xFE;
constexpr uint8_t kOneByteLimit = 0xFB;

void WriteHeader(size_t size, uint8_t sequence, char* to) {
  const auto header = static_cast<uint32_t>(size) | uint32_t{sequence} << 24;
  std::memcpy(to, &header, kHeaderBytes);
}

void Empty(std::string& buffer) {
  buffer.clear();
  if (buffer.capacity() > kStepBytes) buffer.shrink_to_fit();
}

}  // namespace

std::string_view PacketChannel::ReadCommand(size_t max_bytes) {
  sequence_ = 0;
  return Read(max_bytes, true);
}

std::string_view PacketChannel::ReadAnswer(size_t max_bytes) { return Read(max_bytes, false); }

std::string_view PacketChannel::Read(size_t max_bytes, bool is_command) {
  Flush();
  Empty(payload_);
  for (size_t size = kMaxPieceBytes; size == kMaxPieceBytes;) {
    char bytes[kHeaderBytes];
    Take(bytes, kHeaderBytes, is_command, is_command && payload_.empty());
    PayloadReader header({bytes, kHeaderBytes});
    size = header.Integer(3);
    if (header.Integer(1) != sequence_++) FailMalformed("it is out of order");
    if (payload_.size() + size > max_bytes) {
      Fail(ErrorCode::kLimitExceeded, "a packet is at most {} bytes long here", max_bytes);
    }
    for (size_t left = size; left > 0;) {
      const size_t step = std::min(left, kStepBytes);
      payload_.resize(payload_.size() + step);
      Take(payload_.data() + payload_.size() - step, step, is_command, false);
      left -= step;
    }
  }
  return payload_;
}

void PacketChannel::Take(char* to, size_t size, bool is_command, bool is_idle) {
  for (; size > 0; is_idle = false) {
    if (unread_.empty()) {
      const size_t room = is_command ? sizeof ahead_ : std::min(size, sizeof ahead_);
      unread_ = {ahead_, stream_.Receive({ahead_, room}, is_idle)};
    }
    const size_t taken = unread_.copy(to, size);
    unread_.remove_prefix(taken);
    to += taken;
    size -= taken;
  }
}

std::string& PacketChannel::BeginPacket() {
  out_.resize(ended_bytes_ + kHeaderBytes);
  return out_;
}

void PacketChannel::EndPacket() {
  const size_t size = out_.size() - ended_bytes_ - kHeaderBytes;
  if (size >= kMaxPieceBytes) return SendInPieces();
  WriteHeader(size, sequence_++, out_.data() + ended_bytes_);
  ended_bytes_ = out_.size();
  if (ended_bytes_ >= kFlushBytes) Flush();
}

// Each later header overwrites the last bytes of the piece before it, which have been sent.
void PacketChannel::SendInPieces() {
  size_t sent = 0;
  size_t header = std::exchange(ended_bytes_, 0);
  for (size_t size = kMaxPieceBytes; size == kMaxPieceBytes; header += size) {
    size = std::min(out_.size() - header - kHeaderBytes, kMaxPieceBytes);
    WriteHeader(size, sequence_++, out_.data() + header);
    stream_.Send(std::string_view(out_).substr(sent, header + kHeaderBytes + size - sent));
    sent = header + size;
  }
  Empty(out_);
}

void PacketChannel::Flush() {
  if (ended_bytes_ == 0) return;
  stream_.Send({out_.data(), std::exchange(ended_bytes_, 0)});
  Empty(out_);
}

void FailMalformed(std::string_view problem) {
  Fail(ErrorCode::kBadInput, "malformed packet: {}", problem);
}

std::string_view PayloadReader::Bytes(uint64_t size) {
  if (size > rest_.size()) FailMalformed("it ends inside a field");
  const std::string_view bytes = rest_.substr(0, size);
  rest_.remove_prefix(size);
  return bytes;
}

uint64_t PayloadReader::Integer(size_t bytes) {
  uint64_t value = 0;
  std::memcpy(&value, Bytes(bytes).data(), bytes);
  return value;
}

std::string_view PayloadReader::CountedText() {
  const uint64_t first = Integer(1);
  if (first < kOneByteLimit) return Bytes(first);
  if (first < kTwoBytes || first > kEightBytes) FailMalformed("it has a bad length");
  return Bytes(Integer(first == kTwoBytes ? 2 : first == kThreeBytes ? 3 : 8));
}

std::string_view PayloadReader::TerminatedText() {
  const std::string_view text = Bytes(std::min(rest_.find('\0'), rest_.size()));
  if (!at_end()) Bytes(1);
  return text;
}

void AppendInteger(uint64_t value, size_t bytes, std::string& out) {
  out.append(reinterpret_cast<const char*>(&value), bytes);
}

void AppendCount(uint64_t value, std::string& out) {
  if (value < kOneByteLimit) return out.push_back(static_cast<char>(value));
  const size_t bytes = value >> 16 == 0 ? 2 : value >> 24 == 0 ? 3 : 8;
  AppendInteger(bytes == 2 ? kTwoBytes : bytes == 3 ? kThreeBytes : kEightBytes, 1, out);
  AppendInteger(value, bytes, out);
}

void AppendCountedText(std::string_view text, std::string& out) {
  AppendCount(text.size(), out);
  out += text;
}

void AppendTerminatedText(std::string_view text, std::string& out) {
  out += text;
  out += '\0';
}

}  // namespace stele::mysql
