#include "libexec/server/mysql/sign_in.h"

#include <openssl/rand.h>

#include "libexec/server/account_record.h"
#include "libexec/server/server_context.h"
#include "libstore/base/error.h"
#include "libstore/base/names.h"

namespace stele::mysql {
namespace {

constexpr uint32_t kCapabilities = kLongPassword | kFoundRows | kLongFlag | kConnectWithDatabase |
                                   kProtocol41 | kTransactions | kSecureConnection |
                                   kMultiStatements | kMultiResults | kPluginAuth |
                                   kConnectAttributes | kLengthEncodedProof | kDeprecateEof;
constexpr uint8_t kProtocolVersion = 10;
constexpr size_t kNonceBytes = 20;
constexpr size_t kMaxSignInBytes = 128 << 10;
constexpr AuthMethod kFirstMethod = AuthMethod::kNative;
constexpr uint8_t kSwitchMethod = 0xFE;
constexpr std::string_view kFastAuthSuccess = "\x01\x03";

// Printable, since clients read it as text.
std::string NewNonce() {
  unsigned char random[kNonceBytes];
  Ensure(RAND_bytes(random, kNonceBytes) == 1, "the system has random numbers");
  std::string nonce;
  for (const unsigned char byte : random) nonce += static_cast<char>('0' + byte % 64);
  return nonce;
}

AuthMethod ChooseMethod(const SignInRequest& request, const std::optional<AccountRecord>& account) {
  const AuthMethod wanted = FindAuthMethod(request.method).value_or(kFirstMethod);
  if (!account || account->Allows(wanted)) return wanted;
  return wanted == AuthMethod::kNative ? AuthMethod::kCachingSha2 : AuthMethod::kNative;
}

}  // namespace

SignIn::SignIn(PacketChannel& channel) : channel_(channel), nonce_(NewNonce()) {}

void SignIn::WriteGreeting(uint32_t connection_id, uint32_t capabilities) {
  std::string& out = channel_.BeginPacket();
  AppendInteger(kProtocolVersion, 1, out);
  AppendTerminatedText(kServerVersion, out);
  AppendInteger(connection_id, 4, out);
  AppendTerminatedText(nonce_.substr(0, 8), out);
  AppendInteger(capabilities, 2, out);
  AppendInteger(kUtf8mb4Bin, 1, out);
  AppendInteger(kAutocommit, 2, out);
  AppendInteger(capabilities >> 16, 2, out);
  AppendInteger(kNonceBytes + 1, 1, out);
  out.append(10, '\0');
  AppendTerminatedText(nonce_.substr(8), out);
  AppendTerminatedText(AuthMethodName(kFirstMethod), out);
  channel_.EndPacket();
}

SignInRequest SignIn::Greet(uint32_t connection_id, Socket& socket, const TlsContext& tls) {
  const uint32_t capabilities = kCapabilities | (tls != nullptr ? kTls : 0);
  WriteGreeting(connection_id, capabilities);
  SignInRequest request =
      ParseHandshakeResponse(channel_.ReadAnswer(kMaxSignInBytes), capabilities);
  if (!request.asks_for_tls) return request;
  if (tls == nullptr) Fail(ErrorCode::kUnsupported, "this server has no certificate for TLS");
  socket.StartTls(tls);
  request = ParseHandshakeResponse(channel_.ReadAnswer(kMaxSignInBytes), capabilities);
  if (request.asks_for_tls) FailMalformed("it asks for TLS twice");
  return request;
}

void SignIn::Verify(const SignInRequest& request, Store& store) {
  const std::optional<AccountRecord> account = FindAccount(CatalogOf(*store.Read()), request.user);
  const AuthMethod method = ChooseMethod(request, account);
  std::string proof = request.proof;
  // A client that did not take the greeting's method may have sent no proof yet.
  if ((method != kFirstMethod || request.method != AuthMethodName(method)) &&
      (request.capabilities & kPluginAuth) != 0) {
    std::string& out = channel_.BeginPacket();
    AppendInteger(kSwitchMethod, 1, out);
    AppendTerminatedText(AuthMethodName(method), out);
    AppendTerminatedText(nonce_, out);
    channel_.EndPacket();
    proof = channel_.ReadAnswer(kMaxSignInBytes);
  }
  // Some clients take the nonce's terminator for a part of it.
  if (!account || !(account->IsProofRight(method, nonce_, proof) ||
                    account->IsProofRight(method, nonce_ + '\0', proof))) {
    Fail(ErrorCode::kInvalid, "access denied: the password is wrong, or there is no user {}",
         QuoteForMessage(request.user));
  }
  // The stored verifier is what MySQL caches, so the password itself is never asked for.
  if (method == AuthMethod::kCachingSha2 && account->has_password()) {
    channel_.BeginPacket() += kFastAuthSuccess;
    channel_.EndPacket();
  }
}

}  // namespace stele::mysql
