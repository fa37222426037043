#include "libexec/server/http/http_connection.h"

#include <httplib.h>

#include <utility>

#include "libexec/server/http/http_wire.h"
#include "libstore/base/names.h"

namespace stele {
namespace {

using namespace std::chrono_literals;

constexpr auto kHeadTimeout = 30s;  // From the connection's start, or from its last answer.
constexpr auto kRequestTimeout = 60s;
constexpr auto kWriteTimeout = 30s;
constexpr auto kLingerTimeout = 2s;
constexpr auto kLastWordsTimeout = 1s;

// Gives cpp-httplib a request line, and keeps its answer.
class AnswerStream final : public httplib::Stream {
 public:
  explicit AnswerStream(const std::string& request_line) : request_(request_line + "\r\n\r\n") {}

  const std::string& answer() const { return answer_; }

  bool is_readable() const override { return true; }
  bool is_writable() const override { return true; }
  ssize_t read(char* target, size_t size) override {
    const size_t count = request_.copy(target, size, taken_);
    taken_ += count;
    return static_cast<ssize_t>(count);
  }
  ssize_t write(const char* bytes, size_t size) override {
    answer_.append(bytes, size);
    return static_cast<ssize_t>(size);
  }
  void get_remote_ip_and_port(std::string& /*ip*/, int& /*port*/) const override {}
  void get_local_ip_and_port(std::string& /*ip*/, int& /*port*/) const override {}
  socket_t socket() const override { return 0; }

 private:
  const std::string request_;
  size_t taken_ = 0;
  std::string answer_;
};

// Has cpp-httplib parse a request line and write the response to it.
class Responder final : private httplib::Server {
 public:
  using Answer = std::function<HttpResponse(const httplib::Request&)>;

  // `answer` is not asked about a malformed line. `stays_open` is read after it.
  std::string Respond(const std::string& request_line, const Answer& answer,
                      const bool& stays_open) {
    set_pre_routing_handler([&](const httplib::Request& request, httplib::Response& response) {
      const HttpResponse given = answer(request);
      response.status = given.status;
      response.set_content(given.body, given.content_type);
      response.headers.insert(given.headers.begin(), given.headers.end());
      return HandlerResponse::Handled;
    });
    set_post_routing_handler([&](const httplib::Request&, httplib::Response& response) {
      response.headers.erase("Keep-Alive");
      if (!stays_open) response.set_header("Connection", "close");
    });
    AnswerStream stream(request_line);
    bool is_closed = false;
    process_request(stream, /*close_connection=*/false, is_closed, nullptr);
    return stream.answer();
  }
};

std::string Refusal(int status, const std::string& reason) {
  return Responder().Respond(
      "GET / HTTP/1.1", [&](const httplib::Request&) { return RefuseStreamLoad(status, reason); },
      /*stays_open=*/false);
}

}  // namespace

// One request and its answer.
class HttpConnection::Exchange {
 public:
  Exchange(HttpConnection& connection, HttpWire& wire, HttpRoutes& routes, bool is_secure)
      : connection_(connection), wire_(wire), routes_(routes), is_secure_(is_secure) {}

  // Returns whether another may follow.
  bool Run() {
    Allow(kHeadTimeout);
    std::string answer;
    try {
      head_ = wire_.ReadHead();
      Allow(kRequestTimeout);
      answer = Responder().Respond(
          head_.request_line, [this](const httplib::Request& line) { return Answer(line); },
          stays_open_);
    } catch (const Error& error) {
      answer = Refusal(error.code() == ErrorCode::kLimitExceeded ? 413 : 400, error.what());
    }
    connection_.deadline_ = Clock::time_point::max();
    connection_.socket_.Send(answer);
    return stays_open_;
  }

 private:
  void Allow(std::chrono::seconds time) { connection_.deadline_ = Clock::now() + time; }

  HttpResponse Answer(const httplib::Request& line) {
    const auto wish = head_.headers.find("connection");
    const bool may_stay = line.version == "HTTP/1.1" &&
                          (wish == head_.headers.end() || !EqualsIgnoreCase(wish->second, "close"));
    const std::string origin = (is_secure_ ? "https://" : "http://") + head_.headers["host"];
    HttpResponse response =
        routes_.Answer({line.method, line.path, line.params, origin, std::move(head_.headers),
                        [this] { return std::make_unique<HttpBody>(wire_); },
                        [this](std::chrono::seconds time) { Allow(time); }});
    // Many clients read no answer before they have sent all. A stranger gets no such patience.
    if (line.method == "PUT" && response.status == 200 && !wire_.holds_body_back()) SkipBody();
    stays_open_ = may_stay && wire_.has_read_body() && !connection_.cancellation_.is_requested();
    return response;
  }

  void SkipBody() {
    try {
      for (char block[16 << 10]; !wire_.has_read_body();) wire_.ReadBody(block);
    } catch (const Error&) {
      // The connection ends after the answer.
    }
  }

  HttpConnection& connection_;
  HttpWire& wire_;
  HttpRoutes& routes_;
  const bool is_secure_;
  HttpWire::Head head_;
  bool stays_open_ = false;
};

void HttpConnection::Serve(HttpRoutes& routes, const TlsContext& tls) {
  const CancellationScope scope(&cancellation_);
  socket_.SetTimeouts(/*idle=*/std::chrono::days(365), kWriteTimeout);  // deadline_ is sooner.
  try {
    if (tls != nullptr) socket_.StartTls(tls);
    for (HttpWire wire(socket_); Exchange(*this, wire, routes, tls != nullptr).Run();) {
    }
    Linger();
  } catch (const Disconnected&) {
  } catch (const std::bad_alloc&) {
  }
  socket_.Shut();
}

// Closing a socket with unread bytes resets it, and the client may then lose the answer.
void HttpConnection::Linger() {
  shutdown(descriptor_, SHUT_WR);
  deadline_ = Clock::now() + kLingerTimeout;
  for (char block[16 << 10]; !cancellation_.is_requested();) {
    if (recv(descriptor_, block, sizeof block, 0) <= 0) return;
  }
}

void HttpConnection::TurnAway(const std::string& reason) {
  const std::string answer = Refusal(503, reason);
  send(descriptor_, answer.data(), answer.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
}

void HttpConnection::Watch(Clock::time_point now, bool is_stopping) {
  if (is_stopping) cancellation_.Request("the server is shutting down");
  if (now > deadline_.load()) cancellation_.Request("the request ran past its timeout");
  if (cancellation_.is_requested()) socket_.ShutReading();
  if (socket_.IsOverdue(now) ||
      (cancellation_.is_requested() && socket_.IsStalledSince(now - kLastWordsTimeout))) {
    socket_.Shut();
  }
}

}  // namespace stele
