// The bytes that a client sends: requests, whose bodies are delimited text.
#include "libexec/server/http/delimited_text.h"
#include "libexec/server/http/http_wire.h"
#include "tests/fuzz/recorded_client.h"
#include "tests/fuzz/target.h"

namespace stele {
namespace {

DelimitedText DialectOf(HttpHeaders headers) {
  DelimitedText dialect;
  if (!headers["s"].empty()) dialect.separator = headers["s"].substr(0, 50);
  if (!headers["l"].empty()) dialect.line_end = headers["l"].substr(0, 50);
  if (!headers["q"].empty()) dialect.enclose = headers["q"][0];
  if (!headers["e"].empty()) dialect.escape = headers["e"][0];
  dialect.trims_spaces = dialect.trims_quotes = !headers["t"].empty();
  dialect.skip_lines = headers["k"].size();
  return dialect;
}

}  // namespace

std::vector<std::string> FuzzSeeds() {
  return {
      "PUT / HTTP/1.1\r\nContent-Length: 9\r\nExpect: 100-continue\r\n\r\n1\t\"a\t\\N\r\n"
      "GET /health HTTP/1.1\r\n\r\n",
      "PUT / HTTP/1.1\r\ns: <>\r\nl: ||\r\nq: '\r\ne: #\r\nt: 1\r\nk: 1\r\n"
      "Transfer-Encoding: chunked\r\n\r\n4;x=y\r\nh||1\r\n0d\r\n<> 'a#'b'<>||\r\n0\r\nA: b\r\n\r\n",
  };
}

void FuzzOne(std::string_view input) {
  RecordedClient client(input);
  try {
    for (HttpWire wire(client);;) {
      const DelimitedText dialect = DialectOf(wire.ReadHead().headers);
      const auto rows = AsCsv(std::make_unique<HttpBody>(wire), dialect);
      for (char block[100]; rows->Read(block) != 0;) {
      }
      Ensure(wire.has_read_body(), "rows end only with the body");
    }
  } catch (const Disconnected&) {
    return;
  }
}

}  // namespace stele
