#include "tests/support/process.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <utility>

#include "libstore/base/error.h"

namespace stele {
namespace {

std::string ReadFromStart(int descriptor) {
  std::string text;
  char block[1 << 16];
  for (ssize_t size = 0;
       (size = pread(descriptor, block, sizeof block, static_cast<off_t>(text.size()))) > 0;) {
    text.append(block, size);
  }
  return text;
}

bool WriteAll(int descriptor, std::string_view text) {
  while (!text.empty()) {
    const ssize_t written = write(descriptor, text.data(), text.size());
    if (written < 0) return false;
    text.remove_prefix(written);
  }
  return true;
}

}  // namespace

Process::Process(std::vector<std::string> command)
    : out_(memfd_create("stdout", MFD_CLOEXEC)), err_(memfd_create("stderr", MFD_CLOEXEC)) {
  std::signal(SIGPIPE, SIG_IGN);
  int ends[2];
  Ensure(pipe2(ends, O_CLOEXEC) == 0, "a pipe can be made");
  input_ = ends[1];
  if (command[0].find('/') == std::string::npos) command[0].insert(0, STELE_BIN_DIR "/");
  std::vector<char*> argv;
  for (std::string& argument : command) argv.push_back(argument.data());
  argv.push_back(nullptr);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, ends[0], STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, out_, STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, err_, STDERR_FILENO);
  const int error = posix_spawn(&pid_, argv[0], &actions, nullptr, argv.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  close(ends[0]);
  if (error != 0) Fail(ErrorCode::kIo, "cannot run {}", command[0]);
}

Process::~Process() {
  if (pid_ != 0) {
    Signal(SIGKILL);
    Wait();
  }
  for (const int descriptor : {input_, out_, err_}) {
    if (descriptor >= 0) close(descriptor);
  }
}

void Process::Write(std::string_view input) { WriteAll(input_, input); }

void Process::WaitUntilInputIsRead() {
  for (int unread = 0; ioctl(input_, FIONREAD, &unread) == 0 && unread > 0; usleep(1000)) {
    if (HasEnded()) return;
  }
}

bool Process::HasEnded() const {
  siginfo_t ended{};
  waitid(P_PID, pid_, &ended, WEXITED | WNOHANG | WNOWAIT);
  return ended.si_pid != 0;
}

std::string Process::OutputSoFar() const { return ReadFromStart(out_); }

void Process::Signal(int number) {
  Ensure(pid_ != 0, "the process has not been waited for");
  kill(pid_, number);
}

ProcessResult Process::Wait(bool close_input) {
  Ensure(pid_ != 0, "the process has not been waited for");
  if (close_input) close(std::exchange(input_, -1));
  int status = 0;
  waitpid(std::exchange(pid_, 0), &status, 0);
  return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), ReadFromStart(out_),
          ReadFromStart(err_)};
}

ProcessResult Run(std::vector<std::string> command, std::string_view input) {
  Process process(std::move(command));
  process.Write(input);
  return process.Wait();
}

ProcessResult RunShell(const std::string& script) {
  return Run({"/bin/bash", "-c", "PATH=$0:$PATH\n" + script, STELE_BIN_DIR});
}

std::string ReadFile(const std::string& path) {
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) Fail(ErrorCode::kIo, "cannot read {}", path);
  std::string text = ReadFromStart(descriptor);
  close(descriptor);
  return text;
}

void WriteFile(const std::string& path, std::string_view contents) {
  const int descriptor = open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
  const bool written = descriptor >= 0 && WriteAll(descriptor, contents);
  close(descriptor);
  if (!written) Fail(ErrorCode::kIo, "cannot write {}", path);
}

}  // namespace stele
