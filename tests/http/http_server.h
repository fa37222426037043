#pragma once

#include <fmt/core.h>

#include <string>
#include <vector>

#include "tests/support/tabletd.h"
#include "tests/support/temp_directory.h"

namespace stele {

using Words = std::vector<std::string>;

inline bool Has(const std::string& text, const std::string& part) {
  return text.find(part) != std::string::npos;
}

// A tabletd on a new database, and curl to call it.
struct HttpServer {
  struct Reply {
    int status = 0;
    std::string body;
  };

  std::string Url(const std::string& path) const {
    return "http://127.0.0.1:" + server.http_port() + path;
  }

  static Reply Curl(const Words& arguments, std::string_view input = "") {
    Words command{"/usr/bin/curl", "-q", "-sS", "--noproxy", "*", "-w", "%{http_code}"};
    command.insert(command.end(), arguments.begin(), arguments.end());
    const std::string out = Run(command, input).out;
    return {std::stoi(out.substr(out.size() - 3)), out.substr(0, out.size() - 3)};
  }

  // Into main.t, in chunks and with Expect: 100-continue. Gives the answer.
  std::string Load(std::string_view body, const Words& headers = {}) const {
    Words arguments{"-uroot:", "-T-", Url("/api/main/t/_stream_load")};
    for (const std::string& header : headers) arguments.push_back("-H" + header);
    return Curl(arguments, body).body;
  }
  std::string Message(std::string_view body, const Words& headers = {}) const {
    const std::string answer = Load(body, headers);
    const size_t start = answer.find(R"("Message":")") + 11;
    return answer.substr(start, answer.find(R"(","Number)") - start);
  }

  std::string Rows() const { return server.Sql("SELECT * FROM t ORDER BY 1"); }

  TempDirectory directory;
  Tabletd server{directory / "db"};
};

}  // namespace stele
