#include "libexec/cluster/net/transport.h"

#include <absl/synchronization/mutex.h>
#include <grpcpp/channel.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>

#include <atomic>
#include <map>
#include <mutex>
#include <shared_mutex>

#include "libexec/cluster/net/call_watch.h"
#include "libexec/cluster/net/channels.h"
#include "libstore/base/cancellation.h"
#include "net/node.grpc.pb.h"

namespace stele {
namespace {

constexpr const char* kMethodKey = "stele-method";
constexpr const char* kIdentityKey = "stele-node";

wire::Frame FrameOf(std::string message) {
  Ensure(message.size() <= kMaxMessageBytes, "a message between nodes fits the limit");
  wire::Frame frame;
  frame.set_body(std::move(message));
  return frame;
}

class OutgoingCall final : public Call {
 public:
  OutgoingCall(std::shared_ptr<grpc::Channel> channel, const Peer& peer, std::string_view method,
               CallWatch& watch)
      : watch_(watch), channel_(std::move(channel)), peer_(peer.description) {
    context_.AddMetadata(kMethodKey, std::string(method));
    context_.AddMetadata(kIdentityKey, peer.identity);
    // The metadata then goes with the first message, so that opening waits for nothing.
    context_.set_initial_metadata_corked(true);
    stream_ = wire::Node::NewStub(channel_)->Talk(&context_);
  }

  ~OutgoingCall() override {
    if (status_) return;
    context_.TryCancel();
    if (has_begun_) stream_->Finish();
  }

  void Send(std::string message) override {
    const std::lock_guard lock(sending_);
    has_begun_ = true;
    const CallWatch::Wait wait(watch_, *this);
    if (stream_->Write(FrameOf(std::move(message)))) return;
    ThrowIfCancelled();
    Fail(ErrorCode::kIo, "{} cannot be reached, or has ended the call", peer_);
  }

  void EndSending() override {
    const std::lock_guard lock(sending_);
    has_begun_ = true;
    stream_->WritesDone();
  }

  std::optional<std::string> Receive() override {
    const CallWatch::Wait wait(watch_, *this);
    if (wire::Frame frame; !status_ && stream_->Read(&frame)) {
      if (frame.error() == 0) return std::move(*frame.mutable_body());
      const uint32_t code = std::min(frame.error() - 1, uint32_t{uint8_t(ErrorCode::kInternal)});
      throw Error(static_cast<ErrorCode>(code), frame.body());
    }
    if (!status_) {
      const std::lock_guard lock(sending_);
      status_ = has_begun_ ? stream_->Finish() : grpc::Status::CANCELLED;
    }
    if (status_->ok()) return std::nullopt;
    ThrowIfCancelled();
    Fail(ErrorCode::kIo, "{} cannot be reached: {}", peer_, status_->error_message());
  }

  void Cancel() override {
    is_cancelled_ = true;
    context_.TryCancel();
  }

  bool IsCancelled() const override { return is_cancelled_; }

 private:
  CallWatch& watch_;
  const std::shared_ptr<grpc::Channel> channel_;
  const std::string peer_;
  grpc::ClientContext context_;
  std::unique_ptr<grpc::ClientReaderWriter<wire::Frame, wire::Frame>> stream_;
  std::mutex sending_;
  bool has_begun_ = false;
  std::optional<grpc::Status> status_;
  std::atomic<bool> is_cancelled_{false};
};

using ServedStream = grpc::ServerReaderWriter<wire::Frame, wire::Frame>;

class IncomingCall final : public Call {
 public:
  IncomingCall(grpc::ServerContext& context, ServedStream& stream, CallWatch& watch)
      : watch_(watch), context_(context), stream_(stream) {}

  void Send(std::string message) override {
    const CallWatch::Wait wait(watch_, *this);
    if (!stream_.Write(FrameOf(std::move(message)))) FailLost();
  }

  void EndSending() override { Ensure(false, "only a caller ends its sending"); }

  std::optional<std::string> Receive() override {
    if (wire::Frame frame; stream_.Read(&frame)) return std::move(*frame.mutable_body());
    if (IsCancelled()) FailLost();
    return std::nullopt;
  }

  void Cancel() override { context_.TryCancel(); }
  bool IsCancelled() const override { return context_.IsCancelled(); }

  void EndWith(ErrorCode code, const char* message) {
    wire::Frame frame = FrameOf(message);
    frame.set_error(static_cast<uint32_t>(code) + 1);
    stream_.Write(frame);
  }

 private:
  [[noreturn]] static void FailLost() { Fail(ErrorCode::kIo, "the calling node has gone"); }

  CallWatch& watch_;
  grpc::ServerContext& context_;
  ServedStream& stream_;
};

std::string MetadataOf(const grpc::ServerContext& context, const char* key) {
  const auto found = context.client_metadata().find(key);
  if (found == context.client_metadata().end()) return "";
  return {found->second.data(), found->second.size()};
}

}  // namespace

class Transport::Impl final : public wire::Node::Service {
 public:
  Impl(const std::string& wanted, TlsFiles tls, std::chrono::milliseconds silence)
      : tls_(std::move(tls)), silence_(silence) {
    // Debian's Abseil is a debug build, which would track the order of all of gRPC's locks.
    absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
    grpc::ServerBuilder builder;
    int port = 0;
    builder.AddListeningPort(wanted, ServerCredentialsFor(tls_), &port);
    builder.RegisterService(this);
    builder.SetMaxReceiveMessageSize(static_cast<int>(kMaxMessageBytes) + 1024);
    // Threads that are kept for the next calls, rather than started for each.
    builder.SetSyncServerOption(grpc::ServerBuilder::MAX_POLLERS, 8);
    builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
    const auto half = static_cast<int>(silence.count() / 2);
    builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, half);
    builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, half);
    builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
    builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_PING_STRIKES, 0);
    server_ = builder.BuildAndStart();
    if (server_ == nullptr) {
      Fail(ErrorCode::kIo,
           "cannot listen for other nodes on {}; is the port taken, the address not this "
           "machine's, or a TLS file wrong?",
           wanted);
    }
    address = fmt::format("{}:{}", wanted.substr(0, wanted.rfind(':')), port);
  }

  grpc::Status Talk(grpc::ServerContext* context, ServedStream* stream) override {
    const std::shared_lock serving(serving_);
    if (!is_started) return {grpc::UNAVAILABLE, "it is still starting"};
    if (MetadataOf(*context, kIdentityKey) != identity) {
      return {grpc::UNAVAILABLE, "another node has its address"};
    }
    const auto handler = handlers.find(MetadataOf(*context, kMethodKey));
    if (handler == handlers.end()) return {grpc::UNIMPLEMENTED, "it runs an older release"};
    IncomingCall call(*context, *stream, watch);
    try {
      handler->second(call);
    } catch (const Error& error) {
      call.EndWith(error.code(), error.what());
    } catch (const std::exception& failure) {
      call.EndWith(ErrorCode::kInternal, failure.what());
    }
    return {};
  }

  void Stop() {
    server_->Shutdown(std::chrono::system_clock::now());
    const std::lock_guard all_ended(serving_);  // As they have; ThreadSanitizer cannot see that.
  }

  std::shared_ptr<grpc::Channel> ChannelTo(const Peer& peer) {
    const std::lock_guard lock(mutex_);
    Dialled& dialled = channels_[peer.address];
    if (dialled.channel == nullptr || peer.session > dialled.session) {
      dialled = {OpenChannel(peer.address, tls_, silence_), peer.session};
    }
    return dialled.channel;
  }

  CallWatch watch;
  std::string address;
  // Neither changes once it is started.
  std::string identity;
  std::map<std::string, Cluster::Handler> handlers;
  std::atomic<bool> is_started{false};

 private:
  struct Dialled {
    std::shared_ptr<grpc::Channel> channel;
    int64_t session = 0;
  };

  const TlsFiles tls_;
  const std::chrono::milliseconds silence_;
  std::shared_mutex serving_;
  std::mutex mutex_;
  std::map<std::string, Dialled> channels_;
  std::unique_ptr<grpc::Server> server_;
};

Transport::Transport(const std::string& address, TlsFiles tls, std::chrono::milliseconds silence)
    : impl_(std::make_unique<Impl>(address, std::move(tls), silence)) {}

Transport::~Transport() { Stop(); }

const std::string& Transport::address() const { return impl_->address; }

void Transport::Serve(std::string method, Cluster::Handler handler) {
  Ensure(!impl_->is_started, "methods are added before a node serves");
  impl_->handlers.emplace(std::move(method), std::move(handler));
}

void Transport::Start(std::string identity) {
  impl_->identity = std::move(identity);
  impl_->is_started = true;
}

void Transport::Stop() { impl_->Stop(); }

std::unique_ptr<Call> Transport::Open(const Peer& peer, std::string_view method) {
  return std::make_unique<OutgoingCall>(impl_->ChannelTo(peer), peer, method, impl_->watch);
}

}  // namespace stele
