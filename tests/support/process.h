#pragma once

#include <sys/types.h>

#include <string>
#include <string_view>
#include <vector>

// Runs the real programs. A suite that uses this links stele_test_process and depends on them.
namespace stele {

struct ProcessResult {
  int status = 0;  // The exit status, or 128 plus the signal that ended it.
  std::string out;
  std::string err;
};

// A running program, whose output is kept for Wait. Destroying it kills the program.
class Process {
 public:
  // The program is one of Stele's tools, by name, unless it has a slash.
  explicit Process(std::vector<std::string> command);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  // Writes to its stdin, a pipe. Input that the program no longer reads is dropped.
  void Write(std::string_view input);
  // Returns once the program has read all that was written.
  void WaitUntilInputIsRead();
  void Signal(int number);
  bool HasEnded() const;
  std::string OutputSoFar() const;
  // Closes its stdin, unless told not to, and waits for its end.
  ProcessResult Wait(bool close_input = true);

 private:
  pid_t pid_ = 0;
  int input_ = -1;
  int out_ = -1;
  int err_ = -1;
};

ProcessResult Run(std::vector<std::string> command, std::string_view input = "");
// Runs a bash script, with the tools first on its PATH.
ProcessResult RunShell(const std::string& script);

std::string ReadFile(const std::string& path);
void WriteFile(const std::string& path, std::string_view contents);

}  // namespace stele
