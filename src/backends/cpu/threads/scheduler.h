// Spreads jobs of several items over a fixed number of cores.
#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

#include "backends/cpu/threads/thread_team.h"

namespace salvo::cpu {

// A thread that awaits a job works on it too, so that a lone job on one core never changes threads.
class Scheduler {
 public:
  struct Job {
    // Does `count` items from `first`. No two calls with one `core`, of any jobs, overlap.
    std::function<void(int first, int count, int core, ThreadTeam& team)> work;
    int size = 0;
    int claimed = 0;
    int finished = 0;
  };

  // Each core has scratch memory, for ThreadTeam::Help. No call of `work` gets more than
  // `max_share` items. With `form_teams`, cores that find no item to claim help those that have.
  Scheduler(const std::vector<float*>& scratches, int max_share, bool form_teams);

  void Submit(Job& job, int size);
  void Await(Job& job);

 private:
  struct Core {
    float* scratch = nullptr;
    ThreadTeam team;
    std::atomic<bool> leading = false;
  };

  void Help(const std::stop_token& stop);
  // These two release the lock while they work.
  void WorkOn(Job& job, std::unique_lock<std::mutex>& lock);
  void JoinTeam(std::unique_lock<std::mutex>& lock);
  bool CanHelp() const;
  int TakeCore();
  void ReturnCore(int core);

  const int max_share_;
  const bool form_teams_;
  std::vector<Core> cores_;
  std::atomic<bool> has_unclaimed_ = false;
  std::mutex mutex_;  // Guards what follows, and the jobs' counts.
  std::condition_variable_any helper_needed_;
  std::condition_variable core_freed_;
  std::vector<int> idle_cores_;
  std::vector<Core*> leaders_;
  std::vector<Job*> unclaimed_;  // Jobs with items that nobody has started, oldest first.
  std::vector<std::jthread> helpers_;
};

}  // namespace salvo::cpu
