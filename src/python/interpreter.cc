#include "python/interpreter.h"

#include <nanobind/nanobind.h>

#include <future>
#include <mutex>
#include <thread>
#include <vector>

namespace salvo::python {
namespace {

namespace nb = nanobind;

struct Mailbox {
  std::mutex mutex;
  std::vector<std::string> notices;
};

// Never destroyed, as a daemon thread's job may outlast the interpreter.
Mailbox& TheMailbox() {
  static auto* const mailbox = new Mailbox;
  return *mailbox;
}

// Messages quote paths and input, which may be any bytes.
nb::object TextOf(absl::string_view bytes) {
  PyObject* const text = PyUnicode_DecodeUTF8(bytes.data(), std::ssize(bytes), "replace");
  if (!text) nb::raise_python_error();
  return nb::steal(text);
}

void LogNotices() {
  Mailbox& mailbox = TheMailbox();
  std::unique_lock lock(mailbox.mutex);
  const std::vector<std::string> notices = std::exchange(mailbox.notices, {});
  lock.unlock();
  for (const std::string& notice : notices)
    nb::module_::import_("salvo._notices").attr("log")(TextOf(notice));
}

// Before 3.14, Python unwinds a daemon thread that asks for the GIL during shutdown, which aborts
// the process when it meets C++. So such a thread sleeps instead, as it does from 3.14 on.
void TakeGilBack(PyThreadState* state) {
  struct SleepIfUnwound {
    ~SleepIfUnwound() {
      while (!returned) std::this_thread::sleep_for(std::chrono::hours(1));
    }
    bool returned = false;
  } guard;
  PyEval_RestoreThread(state);
  guard.returned = true;
}

// `action` must not throw.
template <typename Action>
auto OutsideGil(const Action& action) {
  PyThreadState* const state = PyEval_SaveThread();
  auto result = action();
  TakeGilBack(state);
  return result;
}

PyObject* ExceptionFor(absl::StatusCode code) {
  switch (code) {
    case absl::StatusCode::kInvalidArgument:
    case absl::StatusCode::kDataLoss:
      return PyExc_ValueError;
    case absl::StatusCode::kNotFound:
      return PyExc_FileNotFoundError;
    case absl::StatusCode::kPermissionDenied:
      return PyExc_PermissionError;
    case absl::StatusCode::kResourceExhausted:
      return PyExc_MemoryError;
    default:
      return PyExc_RuntimeError;
  }
}

}  // namespace

void PostNotice(const std::string& text) {
  Mailbox& mailbox = TheMailbox();
  const std::lock_guard lock(mailbox.mutex);
  mailbox.notices.push_back(text);
}

void RaiseUnlessOk(const absl::Status& status) {
  LogNotices();
  if (status.ok()) return;
  PyErr_SetObject(ExceptionFor(status.code()), TextOf(status.message()).ptr());
  nb::raise_python_error();
}

void RunWithoutGil(Duration duration, const std::function<absl::Status(std::stop_token)>& job) {
  // Soon enough to feel immediate.
  constexpr std::chrono::milliseconds kSignalInterval(50);
  std::stop_source stop;
  std::future<absl::Status> result =
      std::async(duration == Duration::kBrief ? std::launch::deferred : std::launch::async, job,
                 stop.get_token());
  const auto wait = [&] {
    if (duration == Duration::kBrief || stop.stop_requested()) result.wait();
    return result.wait_for(kSignalInterval);
  };
  while (OutsideGil(wait) != std::future_status::ready) {
    if (PyErr_CheckSignals() != 0) stop.request_stop();
  }
  if (stop.stop_requested()) nb::raise_python_error();
  RaiseUnlessOk(result.get());
}

}  // namespace salvo::python
