#include "system/child_process.h"

#include <mutex>

#include "absl/strings/str_cat.h"
#include "system/windows/handle.h"

namespace salvo {
namespace {

using native::Handle;
using native::Own;

// So that the child's C library splits its command line back into the same words. Backslashes are
// special only before a quote.
std::string QuoteArgument(const std::string& word) {
  std::string quoted = "\"";
  size_t backslashes = 0;
  for (const char letter : word) {
    if (letter == '"') quoted.append(backslashes + 1, '\\');
    backslashes = letter == '\\' ? backslashes + 1 : 0;
    quoted += letter;
  }
  return quoted.append(backslashes, '\\') + "\" ";
}

}  // namespace

struct ChildProcess::Native {
  Handle process;
  Handle to_child;
  Handle from_child;
};

absl::StatusOr<std::unique_ptr<ChildProcess>> ChildProcess::Start(
    std::vector<std::string> command) {
  std::string line;
  for (const std::string& word : command) line += QuoteArgument(word);

  // A child that started meanwhile would inherit this one's ends, and keep them open.
  static std::mutex one_at_a_time;
  const std::lock_guard lock(one_at_a_time);
  SECURITY_ATTRIBUTES inherited{sizeof(inherited), nullptr, TRUE};
  constexpr DWORD kPipeBytes = 1 << 16;
  HANDLE reading = nullptr;
  HANDLE writing = nullptr;
  CreatePipe(&reading, &writing, &inherited, kPipeBytes);
  SetHandleInformation(writing, HANDLE_FLAG_INHERIT, 0);
  const Handle childs_input(reading);
  Handle to_child(writing);
  // Only a pipe with a name can be read with a time limit.
  static int pipes = 0;
  const std::string name = absl::StrCat(R"(\\.\pipe\salvo-)", GetCurrentProcessId(), "-", ++pipes);
  Handle from_child = Own(CreateNamedPipeA(
      name.c_str(), PIPE_ACCESS_INBOUND | FILE_FLAG_OVERLAPPED | FILE_FLAG_FIRST_PIPE_INSTANCE,
      PIPE_REJECT_REMOTE_CLIENTS, 1, kPipeBytes, kPipeBytes, 0, nullptr));
  const Handle childs_output =
      Own(CreateFileA(name.c_str(), GENERIC_WRITE, 0, &inherited, OPEN_EXISTING, 0, nullptr));

  STARTUPINFOA streams{};
  streams.cb = sizeof(streams);
  streams.dwFlags = STARTF_USESTDHANDLES;
  streams.hStdInput = childs_input.get();
  streams.hStdOutput = childs_output.get();
  streams.hStdError = GetStdHandle(STD_ERROR_HANDLE);
  PROCESS_INFORMATION child;
  if (!to_child || !from_child || !childs_output ||
      !CreateProcessA(nullptr, line.data(), nullptr, nullptr, TRUE, 0, nullptr, nullptr, &streams,
                      &child)) {
    return absl::UnavailableError(native::LastError().message());
  }
  CloseHandle(child.hThread);
  return std::unique_ptr<ChildProcess>(new ChildProcess(std::make_shared<Native>(
      Native{Handle(child.hProcess), std::move(to_child), std::move(from_child)})));
}

ChildProcess::~ChildProcess() {
  TerminateProcess(native_->process.get(), 1);
  WaitForSingleObject(native_->process.get(), INFINITE);
}

void ChildProcess::Send(std::string_view text) const {
  DWORD sent = 0;
  WriteFile(native_->to_child.get(), text.data(), text.size(), &sent, nullptr);
}

std::optional<size_t> ChildProcess::Receive(std::span<char> bytes,
                                            std::chrono::milliseconds patience) const {
  HANDLE pipe = native_->from_child.get();
  OVERLAPPED request{};
  if (!ReadFile(pipe, bytes.data(), bytes.size(), nullptr, &request)) {
    if (GetLastError() != ERROR_IO_PENDING) return 0;
    if (WaitForSingleObject(pipe, patience.count()) == WAIT_TIMEOUT) CancelIo(pipe);
  }
  DWORD count = 0;
  if (GetOverlappedResult(pipe, &request, &count, TRUE)) return count;
  return GetLastError() == ERROR_OPERATION_ABORTED ? std::nullopt : std::optional<size_t>(0);
}

}  // namespace salvo
