#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "libexec/server/mysql/packets.h"
#include "libexec/server/mysql/protocol.h"
#include "libexec/sql/placeholders.h"

// Reads the packets from clients that have more than a field or two. All throw Error for bad ones.
namespace stele::mysql {

struct SignInRequest {
  uint32_t capabilities = 0;  // Those that both sides have.
  bool asks_for_tls = false;  // Then the rest comes again, encrypted.
  std::string user = {};
  std::string proof = {};
  std::string database = {};
  std::string method = {};  // By which the proof was made.
};

SignInRequest ParseHandshakeResponse(std::string_view payload, uint32_t server_capabilities);
SignInRequest ParseChangeUser(PayloadReader in, uint32_t capabilities);

// What a prepared statement keeps of its parameters from one packet to the next.
class ParameterReader {
 public:
  // Adds to a value that is sent in parts.
  void AddLongData(size_t parameter, std::string_view part) { long_data_[parameter] += part; }
  void DropLongData() { long_data_.clear(); }

  // Reads what follows the statement's id in COM_STMT_EXECUTE. It gives as many values as there
  // are.
  void Read(PayloadReader in, std::vector<PlaceholderValue>& values);

 private:
  struct ParameterType {
    FieldType field;
    bool is_unsigned;
  };

  std::vector<ParameterType> types_;  // A client need not repeat them.
  std::map<size_t, std::string> long_data_;
};

}  // namespace stele::mysql
