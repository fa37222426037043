#include <doctest/doctest.h>
#include <sys/socket.h>
#include <unistd.h>

#include "libexec/server/addresses.h"
#include "tests/http/http_server.h"

namespace stele {
namespace {

constexpr char kPut[] =
    "PUT /api/main/t/_stream_load HTTP/1.1\r\nAuthorization: Basic cm9vdDo=\r\n";

// For what curl will not send.
class RawClient {
 public:
  RawClient(const Tabletd& server, const std::string& bytes) {
    const SocketAddress address =
        SocketAddress::Resolve("127.0.0.1", std::stoi(server.http_port()));
    REQUIRE(connect(socket_, address.get(), address.size) == 0);
    send(socket_, bytes.data(), bytes.size(), MSG_NOSIGNAL);
  }
  ~RawClient() { close(socket_); }

  std::string Receive() const {
    char block[4096];
    return {block,
            static_cast<size_t>(std::max<ssize_t>(0, recv(socket_, block, sizeof block, 0)))};
  }
  // All that the server says until it hangs up.
  std::string Finish() const {
    shutdown(socket_, SHUT_WR);
    std::string all;
    for (std::string part; !(part = Receive()).empty();) all += part;
    return all;
  }

 private:
  const int socket_ = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
};

TEST_CASE_FIXTURE(HttpServer, "a body that is cut off anywhere loads nothing") {
  server.Sql("CREATE TABLE t (id INT)");
  const std::string chunks = "2\r\n1\n\r\n02;x=y\r\n2\n\r\n0\r\nSum: 3\r\n\r\n";
  const std::string head = kPut + std::string("Transfer-Encoding: chunked\r\n\r\n");
  for (size_t size = 0; size < chunks.size(); ++size) {
    CAPTURE(size);
    CHECK(Has(RawClient(server, head + chunks.substr(0, size)).Finish(), "the body is cut off"));
  }
  CHECK(Has(RawClient(server, kPut + std::string("Content-Length: 5\r\n\r\n1\n2\n")).Finish(),
            "the body is cut off after 4 bytes"));
  CHECK(Has(RawClient(server, head + "1\r\n1\n2\r\n0\r\n\r\n").Finish(), "Fail"));
  CHECK(Rows().empty());
  CHECK(Has(RawClient(server, head + chunks + head + chunks).Finish(), "Success"));
  CHECK(Rows() == "1\n1\n2\n2\n");
}

TEST_CASE_FIXTURE(HttpServer, "a malformed or oversized request costs only its connection") {
  const std::string put = kPut;
  const auto status = [&](const std::string& bytes) {
    return RawClient(server, bytes).Finish().substr(0, 12);
  };
  CHECK(status("nonsense\r\n\r\n") == "HTTP/1.1 400");
  CHECK(status(put + "no header\r\n\r\n") == "HTTP/1.1 400");
  CHECK(status(put + "\r\n1\n") == "HTTP/1.1 400");
  CHECK(status(put + "Content-Length: -1\r\n\r\n") == "HTTP/1.1 400");
  CHECK(status(put + "Content-Length: 999999999999\r\n\r\n") == "HTTP/1.1 413");
  CHECK(status(put + "columns: " + std::string(300'000, 'a')) == "HTTP/1.1 413");
  CHECK(Curl({Url("/elsewhere")}).status == 404);
  CHECK(Curl({Url("/api/main/t/_stream_load")}).status == 405);
  CHECK(Curl({Url("/health")}).body == "{\"status\":\"OK\"}\n");
}

TEST_CASE_FIXTURE(HttpServer,
                  "a load that cannot succeed is refused before its body is asked for") {
  const std::string head = kPut + std::string("Content-Length: 2\r\nExpect: 100-Continue\r\n\r\n");
  const std::string refusal = RawClient(server, head).Receive();
  CHECK(refusal.starts_with("HTTP/1.1 200"));
  CHECK(Has(refusal, R"("ErrorCode":"not_found")"));
  server.Sql("CREATE TABLE t (id INT)");
  CHECK(RawClient(server, head).Receive() == "HTTP/1.1 100 Continue\r\n\r\n");
}

TEST_CASE_FIXTURE(HttpServer,
                  "a stalled load holds up nobody, and ends at its timeout or SIGTERM") {
  server.Sql("CREATE TABLE t (id INT)");
  const std::string rest = "Content-Length: 9\r\nExpect: 100-continue\r\n\r\n1\n";
  const RawClient timed(server, kPut + ("timeout: 1\r\n" + rest));
  const RawClient patient(server, kPut + rest);
  CHECK(Has(timed.Receive(), "Continue"));
  CHECK(Has(patient.Receive(), "Continue"));
  CHECK(Message("2\n") == "OK");
  CHECK(Has(timed.Receive(), "ran past its timeout"));
  CHECK(server.Stop().status == 0);
  CHECK(Has(patient.Receive(), "shutting down"));
  CHECK(Run({"tabletsql", "--db", directory / "db", "-e", "SELECT * FROM t"}).out == "id\n2\n");
}

TEST_CASE_FIXTURE(HttpServer, "metrics count loads and queries") {
  server.Sql("CREATE TABLE t (id INT)");
  Load("1\n2\n");
  Load("x\n");
  const std::string metrics = Curl({Url("/metrics")}).body;
  CHECK(Has(metrics, "\nstele_stream_load_rows_total 2\n"));
  CHECK(Has(metrics, "\nstele_stream_loads_total{status=\"fail\"} 1\n"));
  CHECK(Has(metrics, "\n# TYPE stele_connections_total counter\nstele_connections_total 1\n"));
  CHECK(Has(metrics, "\nstele_compaction_max_score 0\n"));
}

TEST_CASE("with a certificate the port speaks only TLS") {
  const TempDirectory directory;
  const std::string certificate = directory / "cert.pem";
  REQUIRE(Run({"/usr/bin/openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", "/CN=t",
               "-addext", "subjectAltName=IP:127.0.0.1", "-out", certificate, "-keyout",
               directory / "key.pem"})
              .status == 0);
  const Tabletd server(directory / "db",
                       {"--tls-cert", certificate, "--tls-key", directory / "key.pem"});
  server.Sql("CREATE TABLE t (id INT)");
  const std::string place = "://127.0.0.1:" + server.http_port() + "/api/main/t/_stream_load";
  CHECK(HttpServer::Curl({"-uroot:", "-T-", "http" + place}, "1\n").status == 0);
  CHECK(HttpServer::Curl({"-uroot:", "-T-", "--cacert", certificate, "https" + place}, "2\n")
            .status == 200);
  CHECK(server.Sql("SELECT * FROM t") == "2\n");
}

}  // namespace
}  // namespace stele
