#include "libexec/server/http/http_wire.h"

#include <algorithm>
#include <charconv>
#include <utility>

#include "libstore/base/cancellation.h"
#include "libstore/base/error.h"
#include "libstore/base/names.h"

namespace stele {
namespace {

constexpr size_t kReceiveBytes = 16 << 10;
constexpr size_t kMaxChunkLineBytes = 1 << 10;

std::string_view TrimBlanks(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
  return text.substr(0, text.find_last_not_of(" \t") + 1);
}

uint64_t ParseLength(std::string_view text, int base, std::string_view what) {
  uint64_t length = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), length, base);
  if (error != std::errc() || end != text.data() + text.size()) {
    Fail(ErrorCode::kBadInput, "{} is no {}", QuoteForMessage(text), what);
  }
  return length;
}

}  // namespace

std::string_view HttpWire::ReadLine(size_t& room) {
  size_t end = buffer_.find('\n', taken_);
  while (end == buffer_.npos && buffer_.size() - taken_ < room) {
    buffer_.erase(0, std::exchange(taken_, 0));
    char block[kReceiveBytes];
    const size_t searched = buffer_.size();
    buffer_.append(block, stream_.Receive(block, /*is_idle=*/true));
    end = buffer_.find('\n', searched);
  }
  if (end - taken_ >= room) {
    Fail(ErrorCode::kLimitExceeded, "a request's head may have {} KiB, and a chunk's {} KiB",
         kMaxHeadBytes >> 10, kMaxChunkLineBytes >> 10);
  }
  const std::string_view line(&buffer_[taken_], end - taken_);
  room -= line.size() + 1;
  taken_ = end + 1;
  return line.substr(0, line.size() - (line.ends_with('\r') ? 1 : 0));
}

HttpWire::Head HttpWire::ReadHead() {
  size_t room = kMaxHeadBytes;
  Head head;
  while (head.request_line.empty()) head.request_line = ReadLine(room);
  for (std::string_view line; !(line = ReadLine(room)).empty();) {
    const size_t colon = line.find_first_of(": \t");
    if (colon == 0 || colon == line.npos || line[colon] != ':') {
      Fail(ErrorCode::kBadInput, "{} is no header", QuoteForMessage(line));
    }
    const std::string_view value = TrimBlanks(line.substr(colon + 1));
    const auto [known, is_new] = head.headers.emplace(ToLower(line.substr(0, colon)), value);
    if (!is_new && known->second != value) known->second.append(", ").append(value);
  }
  StartBody(head);
  return head;
}

void HttpWire::StartBody(const Head& head) {
  const auto none = head.headers.end();
  const auto coding = head.headers.find("transfer-encoding");
  const auto length = head.headers.find("content-length");
  const auto expect = head.headers.find("expect");
  is_chunked_ = coding != none;
  if (is_chunked_ && (length != none || !EqualsIgnoreCase(coding->second, "chunked"))) {
    Fail(ErrorCode::kBadInput, "a body has either Content-Length or Transfer-Encoding: chunked");
  }
  if (!is_chunked_ && length == none && head.request_line.starts_with("PUT ")) {
    Fail(ErrorCode::kBadInput, "a PUT needs Content-Length or Transfer-Encoding: chunked");
  }
  announced_ = 0;
  CountBody(length == none ? 0 : ParseLength(length->second, 10, "Content-Length"));
  awaits_continue_ =
      expect != none && EqualsIgnoreCase(expect->second, "100-continue") && !has_read_body();
}

void HttpWire::CountBody(uint64_t bytes) {
  if (bytes > kMaxBodyBytes - announced_) {
    Fail(ErrorCode::kLimitExceeded, "the body is longer than the limit of {} GiB; split it",
         kMaxBodyBytes >> 30);
  }
  announced_ += left_ = bytes;
}

void HttpWire::StartChunk() {
  size_t room = kMaxChunkLineBytes;
  if (announced_ != 0 && !ReadLine(room).empty()) {
    Fail(ErrorCode::kBadInput, "a chunk of the body is longer than it says");
  }
  const std::string_view line = ReadLine(room);
  CountBody(ParseLength(TrimBlanks(line.substr(0, line.find(';'))), 16, "size of a chunk"));
  if (left_ != 0) return;
  for (room = kMaxHeadBytes; !ReadLine(room).empty();) {  // Trailers.
  }
  is_chunked_ = false;
}

size_t HttpWire::ReadSome(std::span<char> target) {
  if (taken_ == buffer_.size()) return stream_.Receive(target, /*is_idle=*/true);
  const size_t count = buffer_.copy(target.data(), target.size(), taken_);
  taken_ += count;
  return count;
}

size_t HttpWire::ReadBody(std::span<char> target) {
  if (failure_) throw Error(*failure_);
  size_t filled = 0;
  try {
    if (std::exchange(awaits_continue_, false)) stream_.Send("HTTP/1.1 100 Continue\r\n\r\n");
    while (filled < target.size() && !has_read_body()) {
      ThrowIfCancelled();
      if (left_ == 0) {
        StartChunk();
        continue;
      }
      const size_t count =
          ReadSome(target.subspan(filled, std::min<uint64_t>(left_, target.size() - filled)));
      filled += count;
      left_ -= count;
    }
    return filled;
  } catch (const Disconnected&) {
    failure_ = Error(ErrorCode::kBadInput,
                     fmt::format("the body is cut off after {} bytes", announced_ - left_));
  } catch (const Error& error) {
    failure_ = error;
  }
  ThrowIfCancelled();  // Which shuts the socket.
  throw Error(*failure_);
}

}  // namespace stele
