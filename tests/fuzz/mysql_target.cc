// The bytes that a client sends: its handshake, and then commands.
#include <algorithm>

#include "libexec/server/mysql/prepared_statements.h"
#include "tests/fuzz/recorded_client.h"
#include "tests/fuzz/target.h"

namespace stele {
namespace {

using namespace mysql;
using namespace std::string_literals;

constexpr size_t kMaxBytes = 1 << 20;

void ReadCommand(PayloadReader in, uint32_t capabilities, PreparedStatements& prepared) {
  switch (static_cast<CommandCode>(in.Integer(1))) {
    case CommandCode::kChangeUser:
      ParseChangeUser(in, capabilities);
      return prepared.Clear();
    case CommandCode::kPrepare: {
      const std::string sql(in.Rest());
      prepared.Add({sql}, {std::vector<size_t>(std::ranges::count(sql, '?')), {}});
      return;
    }
    case CommandCode::kExecute:
      prepared.Bind(in);
      return;
    case CommandCode::kSendLongData:
      return prepared.AddLongData(in);
    case CommandCode::kResetStatement:
      return prepared.Reset(in);
    case CommandCode::kCloseStatement:
      return prepared.Close(in);
    default:
      in.TerminatedText();
  }
}

std::string Packet(const std::string& payload) {
  std::string packet;
  AppendInteger(payload.size(), 4, packet);
  return packet + payload;
}

std::string Handshake(uint32_t capabilities) {
  std::string payload;
  AppendInteger(capabilities | kProtocol41 | kSecureConnection, 4, payload);
  return Packet(payload + std::string(28, '\0') + "ann\0\3keyshop\0caching_sha2_password\0"s);
}

// Of statement 1. `rest` begins with the marks for NULL.
std::string Execute(const std::string& rest) { return Packet("\x17\1\0\0\0\0\1\0\0\0"s + rest); }

}  // namespace

std::vector<std::string> FuzzSeeds() {
  return {
      Handshake(kConnectWithDatabase | kPluginAuth | kLengthEncodedProof) + Packet("\3SELECT 1") +
          Packet("\021bob\0\2noshop\0\x2e\0mysql_native_password\0"s),
      Handshake(0) + Packet("\x16SELECT ?, ?, ?, ?") + Packet("\x18\1\0\0\0\2\0long"s) +
          Execute("\x08\1\1\x80\5\0\xfd\0\6\0\xff"s + "12345678") + Execute("\x0f\0"s) +
          Packet("\x1a\1\0\0\0"s) + Packet("\x19\1\0\0\0"s),
      Handshake(0) + Packet("\x16SELECT ?, ?, ?, ?") +
          Execute("\0\1\x0c\0\x0b\0\xf6\0\xfc\0"s + "\x0b\xea\7\1\2\3\4\5\6\0\0\0"s +
                  "\x08\1\1\0\0\0\1\2\3"s + "\4-1.5" + "\xfc\2\0ab"s),
  };
}

void FuzzOne(std::string_view input) {
  RecordedClient client(input);
  PacketChannel channel(client);
  PreparedStatements prepared(kMaxBytes);
  try {
    const SignInRequest request = ParseHandshakeResponse(channel.ReadAnswer(kMaxBytes), UINT32_MAX);
    while (true) {
      ReadCommand(PayloadReader(channel.ReadCommand(kMaxBytes)), request.capabilities, prepared);
    }
  } catch (const Disconnected&) {
    return;
  }
}

}  // namespace stele
