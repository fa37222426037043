#include "libexec/cluster/net/etcd.h"

#include <grpcpp/channel.h>

#include <algorithm>
#include <atomic>
#include <thread>

#include "libexec/cluster/net/channels.h"
#include "libstore/base/error.h"
#include "libstore/base/names.h"
#include "net/etcd.grpc.pb.h"

namespace stele {
namespace {

namespace api = etcdserverpb;

// Doubles with each round of the members, so that a slow disk does not fail every attempt.
constexpr std::chrono::milliseconds kFirstAttemptLimit{750};
constexpr std::chrono::milliseconds kPauseAfterRound{50};

bool IsWorthRepeating(const grpc::Status& status) {
  const grpc::StatusCode code = status.error_code();
  return code == grpc::UNAVAILABLE || code == grpc::DEADLINE_EXCEEDED || code == grpc::CANCELLED ||
         code == grpc::UNKNOWN;
}

void SetKeys(api::Keys& keys, const std::string& prefix, const KeyRange& range) {
  keys.set_key(prefix + range.begin);
  keys.set_range_end(prefix + range.end);
}

api::TxnRequest RequestFor(const EtcdTransaction& transaction, const std::string& prefix) {
  api::TxnRequest request;
  for (const EtcdCondition& condition : transaction.conditions) {
    api::Compare& compare = *request.add_compare();
    compare.set_key(prefix + condition.key);
    if (condition.key.ends_with('/')) {
      compare.set_range_end(KeyRange::WithPrefix(compare.key()).end);
    }
    compare.set_target(api::Compare::CREATE_REVISION);
    compare.set_relation(condition.created == EtcdCondition::kPresent ? api::Compare::GREATER
                                                                      : api::Compare::EQUAL);
    compare.set_create_revision(std::max<int64_t>(condition.created, 0));
  }
  for (const EtcdValue& write : transaction.writes) {
    api::Put& put = *request.add_success()->mutable_put();
    put.set_key(prefix + write.key);
    put.set_value(write.value);
    put.set_lease(write.lease);
  }
  for (const KeyRange& range : transaction.erasures) {
    SetKeys(*request.add_success()->mutable_erase(), prefix, range);
  }
  for (const KeyRange& range : transaction.reads) {
    for (auto* const branch : {request.add_success(), request.add_failure()}) {
      SetKeys(*branch->mutable_get(), prefix, range);
      branch->mutable_get()->set_limit(static_cast<int64_t>(transaction.most_read));
    }
  }
  return request;
}

}  // namespace

class Etcd::Members {
 public:
  struct Stubs {
    std::string url;
    std::unique_ptr<api::KV::Stub> keys;
    std::unique_ptr<api::Lease::Stub> leases;
  };

  Members(const std::vector<std::string>& urls, const TlsFiles& tls,
          std::chrono::milliseconds patience)
      : patience_(patience) {
    for (const std::string& url : urls) {
      const auto channel =
          OpenChannel(AddressInEtcdUrl(url), url.starts_with("https:") ? tls : TlsFiles(), {});
      all_.push_back({url, api::KV::NewStub(channel), api::Lease::NewStub(channel)});
    }
  }

  // Returns how many attempts it took. The status `harmless` counts as success.
  size_t Ask(const std::function<grpc::Status(const Stubs&, grpc::ClientContext*)>& request,
             grpc::StatusCode harmless = grpc::OK) {
    const auto start = std::chrono::steady_clock::now();
    std::chrono::milliseconds limit = kFirstAttemptLimit;
    bool any_timed_out = false;
    const size_t first = preferred_;
    for (size_t attempt = 1;; ++attempt) {
      const size_t member = (first + attempt - 1) % all_.size();
      grpc::ClientContext context;
      context.set_deadline(std::chrono::system_clock::now() + limit);
      // A member that is cut off from the others then refuses at once.
      context.AddMetadata("hasleader", "true");
      const grpc::Status status = request(all_[member], &context);
      if (status.ok() || status.error_code() == harmless) {
        preferred_ = member;
        return attempt;
      }
      if (!IsWorthRepeating(status)) {
        Fail(ErrorCode::kIo, "etcd at {} refused a request: {}", all_[member].url,
             status.error_message());
      }
      any_timed_out |= status.error_code() == grpc::DEADLINE_EXCEEDED;
      if (attempt % all_.size() != 0) continue;
      if (std::chrono::steady_clock::now() - start >= patience_.load()) {
        Fail(ErrorCode::kIo,
             "no member of etcd answers, and {} gave: {}; a majority of them must be running",
             all_[member].url, status.error_message());
      }
      if (std::exchange(any_timed_out, false)) limit *= 2;
      std::this_thread::sleep_for(kPauseAfterRound);
    }
  }

  void LosePatience() { patience_ = std::chrono::milliseconds(0); }

 private:
  std::vector<Stubs> all_;
  std::atomic<size_t> preferred_{0};
  std::atomic<std::chrono::milliseconds> patience_;
};

Etcd::Etcd(const std::vector<std::string>& urls, std::string prefix, const TlsFiles& tls,
           std::chrono::milliseconds patience)
    : members_(std::make_unique<Members>(urls, tls, patience)), prefix_(std::move(prefix)) {}

Etcd::~Etcd() = default;

EtcdResult Etcd::Run(const EtcdTransaction& transaction) {
  const api::TxnRequest request = RequestFor(transaction, prefix_);
  api::TxnResponse response;
  const size_t attempts = members_->Ask([&](const Members::Stubs& stubs, auto* context) {
    return stubs.keys->Txn(context, request, &response);
  });
  EtcdResult result{response.succeeded(), attempts > 1, response.header().revision(), {}};
  for (api::TxnResponse::Result& part : *response.mutable_results()) {
    if (!part.has_found()) continue;
    std::vector<EtcdValue>& values = result.reads.emplace_back();
    for (api::TxnResponse::KeyValue& found : *part.mutable_found()->mutable_values()) {
      values.push_back({found.key().substr(prefix_.size()), std::move(*found.mutable_value()),
                        found.lease(), found.create_revision()});
    }
  }
  Ensure(result.reads.size() == transaction.reads.size(), "etcd answers each read");
  return result;
}

int64_t Etcd::GrantLease(std::chrono::seconds length) {
  api::GrantRequest request;
  request.set_seconds(length.count());
  api::LeaseState state;
  members_->Ask([&](const Members::Stubs& stubs, auto* context) {
    return stubs.leases->LeaseGrant(context, request, &state);
  });
  return state.id();
}

bool Etcd::RenewLease(int64_t lease) {
  api::LeaseName request;
  request.set_id(lease);
  api::LeaseState state;
  members_->Ask([&](const Members::Stubs& stubs, auto* context) {
    const auto stream = stubs.leases->LeaseKeepAlive(context);
    stream->WriteLast(request, {});
    const bool is_answered = stream->Read(&state);
    const grpc::Status status = stream->Finish();
    if (is_answered) return grpc::Status();
    return status.ok() ? grpc::Status(grpc::UNAVAILABLE, "no answer") : status;
  });
  return state.seconds() > 0;
}

void Etcd::RevokeLease(int64_t lease) {
  api::LeaseName request;
  request.set_id(lease);
  api::Ignored response;
  members_->Ask(
      [&](const Members::Stubs& stubs, auto* context) {
        return stubs.leases->LeaseRevoke(context, request, &response);
      },
      grpc::NOT_FOUND);
}

void Etcd::Compact(int64_t revision) {
  api::CompactionRequest request;
  request.set_revision(revision);
  api::Ignored response;
  // Out of range: somebody has compacted further already.
  members_->Ask([&](const Members::Stubs& stubs,
                    auto* context) { return stubs.keys->Compact(context, request, &response); },
                grpc::OUT_OF_RANGE);
}

void Etcd::LosePatience() { members_->LosePatience(); }

std::string AddressInEtcdUrl(const std::string& url) {
  for (const std::string_view scheme : {"http://", "https://"}) {
    if (!url.starts_with(scheme)) continue;
    const std::string address =
        url.substr(scheme.size(), url.size() - scheme.size() - (url.ends_with('/') ? 1 : 0));
    if (address.find(':') != address.npos && address.find('/') == address.npos) return address;
  }
  Fail(ErrorCode::kUsage, "{} is not a URL such as http://127.0.0.1:2379", QuoteForMessage(url));
}

}  // namespace stele
