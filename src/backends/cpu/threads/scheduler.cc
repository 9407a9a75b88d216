#include "backends/cpu/threads/scheduler.h"

#include <algorithm>

#include "base/assert.h"

namespace salvo::cpu {

Scheduler::Scheduler(const std::vector<float*>& scratches, int max_share, bool form_teams)
    : max_share_(max_share), form_teams_(form_teams), cores_(scratches.size()) {
  for (int core = 0; core < std::ssize(scratches); ++core) {
    cores_[core].scratch = scratches[core];
    idle_cores_.push_back(core);
  }
  for (size_t i = 1; i < scratches.size(); ++i) {
    helpers_.emplace_back([this](const std::stop_token& stop) { Help(stop); });
  }
}

void Scheduler::Submit(Job& job, int size) {
  const std::lock_guard lock(mutex_);
  SALVO_ASSERT(size > 0 && job.finished == job.size);  // The last one has been awaited.
  job.size = size;
  job.claimed = 0;
  job.finished = 0;
  unclaimed_.push_back(&job);
  has_unclaimed_ = true;
  // One core is left for the submitter.
  if (size > 1 && idle_cores_.size() > 1) helper_needed_.notify_one();
}

void Scheduler::Await(Job& job) {
  std::unique_lock lock(mutex_);
  while (job.finished < job.size) {
    if (job.claimed < job.size && !idle_cores_.empty()) {
      WorkOn(job, lock);
    } else if (unclaimed_.empty() && CanHelp()) {
      JoinTeam(lock);
    } else {
      core_freed_.wait(lock);
    }
  }
}

void Scheduler::Help(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (helper_needed_.wait(lock, stop, [this] { return CanHelp(); })) {
    if (unclaimed_.empty()) {
      JoinTeam(lock);
    } else {
      WorkOn(*unclaimed_.front(), lock);
    }
  }
}

void Scheduler::WorkOn(Job& job, std::unique_lock<std::mutex>& lock) {
  SALVO_ASSERT(lock.owns_lock() && !idle_cores_.empty() && job.claimed < job.size);
  const int first = job.claimed;
  const int idle = static_cast<int>(idle_cores_.size());
  const int count = std::min(max_share_, (job.size - first + idle - 1) / idle);
  job.claimed += count;
  if (job.claimed == job.size) std::erase(unclaimed_, &job);
  has_unclaimed_ = !unclaimed_.empty();
  Core& leader = cores_[idle_cores_.back()];
  if (form_teams_) leaders_.push_back(&leader);
  leader.leading = true;
  const int core = TakeCore();

  lock.unlock();
  job.work(first, count, core, leader.team);
  lock.lock();

  leader.leading = false;
  std::erase(leaders_, &leader);
  job.finished += count;
  ReturnCore(core);
}

// A whole item is the better use of a core, so any new job ends the help.
void Scheduler::JoinTeam(std::unique_lock<std::mutex>& lock) {
  SALVO_ASSERT(lock.owns_lock() && !idle_cores_.empty() && !leaders_.empty());
  Core& leader = *std::ranges::min(leaders_, {}, [](const Core* one) { return one->team.size(); });
  leader.team.Join();
  const int core = TakeCore();
  lock.unlock();
  leader.team.Help(cores_[core].scratch, [&] { return !leader.leading || has_unclaimed_; });
  lock.lock();
  leader.team.Leave();
  ReturnCore(core);
}

bool Scheduler::CanHelp() const {
  return !idle_cores_.empty() && (!unclaimed_.empty() || !leaders_.empty());
}

int Scheduler::TakeCore() {
  const int core = idle_cores_.back();
  idle_cores_.pop_back();
  if (CanHelp()) helper_needed_.notify_one();
  return core;
}

void Scheduler::ReturnCore(int core) {
  idle_cores_.push_back(core);
  core_freed_.notify_all();
}

}  // namespace salvo::cpu
