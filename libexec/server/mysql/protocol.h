#pragma once

#include <cstddef>
#include <cstdint>

// The numbers of MySQL's client/server protocol, version 4.1.
namespace stele::mysql {

// Capabilities.
inline constexpr uint32_t kLongPassword = 1 << 0;  // Without it, a server is taken for MariaDB.
inline constexpr uint32_t kFoundRows = 1 << 1;
inline constexpr uint32_t kLongFlag = 1 << 2;
inline constexpr uint32_t kConnectWithDatabase = 1 << 3;
inline constexpr uint32_t kProtocol41 = 1 << 9;
inline constexpr uint32_t kTls = 1 << 11;
inline constexpr uint32_t kTransactions = 1 << 13;
inline constexpr uint32_t kSecureConnection = 1 << 15;
inline constexpr uint32_t kMultiStatements = 1 << 16;
inline constexpr uint32_t kMultiResults = 1 << 17;
inline constexpr uint32_t kPluginAuth = 1 << 19;
inline constexpr uint32_t kConnectAttributes = 1 << 20;
inline constexpr uint32_t kLengthEncodedProof = 1 << 21;
inline constexpr uint32_t kDeprecateEof = 1 << 24;

// Status flags.
inline constexpr uint16_t kInTransaction = 1 << 0;
inline constexpr uint16_t kAutocommit = 1 << 1;
inline constexpr uint16_t kMoreResults = 1 << 3;

// Collations.
inline constexpr uint8_t kUtf8mb4Bin = 46;
inline constexpr uint8_t kBinaryCollation = 63;

enum class CommandCode : uint8_t {
  kQuit = 0x01,
  kInitDatabase = 0x02,
  kQuery = 0x03,
  kFieldList = 0x04,
  kStatistics = 0x09,
  kProcessKill = 0x0C,
  kPing = 0x0E,
  kChangeUser = 0x11,
  kPrepare = 0x16,
  kExecute = 0x17,
  kSendLongData = 0x18,
  kCloseStatement = 0x19,
  kResetStatement = 0x1A,
  kSetOption = 0x1B,
  kResetConnection = 0x1F,
};

enum class FieldType : uint8_t {
  kOldDecimal = 0,
  kTiny = 1,
  kShort = 2,
  kLong = 3,
  kFloat = 4,
  kDouble = 5,
  kNull = 6,
  kTimestamp = 7,
  kLongLong = 8,
  kInt24 = 9,
  kDate = 10,
  kTime = 11,
  kDateTime = 12,
  kYear = 13,
  kVarchar = 15,
  kBit = 16,
  kJson = 245,
  kDecimal = 246,
  kEnum = 247,
  kSet = 248,
  kTinyBlob = 249,
  kMediumBlob = 250,
  kLongBlob = 251,
  kBlob = 252,
  kVarString = 253,
  kString = 254,
};

// Of an integer in the binary protocol; 0 for other types.
constexpr size_t IntegerBytes(FieldType type) {
  switch (type) {
    case FieldType::kTiny:
      return 1;
    case FieldType::kShort:
    case FieldType::kYear:
      return 2;
    case FieldType::kLong:
    case FieldType::kInt24:
      return 4;
    case FieldType::kLongLong:
      return 8;
    default:
      return 0;
  }
}

}  // namespace stele::mysql
