#include "backends/cpu/cpu_backend.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "backends/cpu/precision_choice.h"
#include "backends/cpu/program.h"
#include "backends/cpu/threads/scheduler.h"
#include "backends/host/host_batch.h"
#include "base/status_macros.h"
#include "system/machine.h"

namespace salvo {
namespace {

// In multiply-adds. The layers of a smaller network take no longer than handing them out.
constexpr int64_t kWorthSharing = 100'000'000;

class CpuBackend : public Backend {
 public:
  // If the options have named a number of threads, SetThreads leaves it alone.
  CpuBackend(const NetworkTraits& network, cpu::Program program, std::string precision,
             bool keeps_threads)
      : traits_{.description = "", .network = network, .best_batch = program.pass_size()},
        program_(std::move(program)),
        precision_(std::move(precision)),
        keeps_threads_(keeps_threads) {}

  absl::Status StartThreads(int threads) {
    std::vector<Pages> workspaces(threads);
    std::vector<float*> scratches;
    for (Pages& workspace : workspaces) {
      ASSIGN_OR_RETURN(workspace, program_.NewWorkspace());
      scratches.push_back(workspace.as<float>());
    }
    scheduler_.emplace(scratches, program_.pass_size(),
                       traits_.network.multiply_adds >= kWorthSharing);
    workspaces_ = std::move(workspaces);
    traits_.threads = threads;
    traits_.description = absl::StrCat("cpu (", program_.kernels().instruction_set, ", ", threads,
                                       threads == 1 ? " thread) in " : " threads) in ", precision_);
    return absl::OkStatus();
  }

  absl::Status SetThreads(int threads) override {
    return keeps_threads_ ? absl::OkStatus()
                          : StartThreads(threads > 0 ? threads : AvailableCores());
  }
  const BackendTraits& traits() const override { return traits_; }
  absl::StatusOr<std::unique_ptr<Batch>> NewBatch(int capacity) override {
    return std::make_unique<CpuBatch>(*this, capacity);
  }
  std::optional<double> MeasurePeakRate() const override {
    return traits_.threads / program_.MeasureSecondsAtPeak();
  }

 private:
  class CpuBatch : public HostBatch {
   public:
    CpuBatch(CpuBackend& backend, int capacity) : HostBatch(capacity), backend_(backend) {
      job_.work = [this](int first, int count, int core, cpu::ThreadTeam& team) {
        backend_.program_.Run(std::span(queries_).subspan(first, count),
                              std::span(answers_).subspan(first, count), backend_.workspaces_[core],
                              team, stop_);
      };
    }

    void Submit(int size, std::stop_token stop) override {
      SALVO_ASSERT(size <= std::ssize(queries_));
      stop_ = std::move(stop);
      backend_.scheduler_->Submit(job_, size);
    }

    absl::Status Await() override {
      backend_.scheduler_->Await(job_);
      return stop_.stop_requested() ? absl::CancelledError() : absl::OkStatus();
    }

   private:
    CpuBackend& backend_;
    cpu::Scheduler::Job job_;
    std::stop_token stop_;
  };

  BackendTraits traits_;
  cpu::Program program_;
  std::string precision_;
  bool keeps_threads_;
  std::vector<Pages> workspaces_;  // One for each core.
  std::optional<cpu::Scheduler> scheduler_;
};

// Nothing for auto.
absl::StatusOr<std::optional<cpu::Precision>> ReadPrecision(BackendOptions& options) {
  std::vector<std::string> names{"auto"};
  names.insert(names.end(), cpu::kPrecisionNames.begin(), cpu::kPrecisionNames.end());
  ASSIGN_OR_RETURN(const std::string name, options.Choice("precision", names));
  if (name == "auto") return std::nullopt;
  return static_cast<cpu::Precision>(std::ranges::find(names, name) - names.begin() - 1);
}

// The best that the processor has, up to the one that the options name.
absl::StatusOr<cpu::Kernels> ChooseCpuKernels(BackendOptions& options) {
  const std::vector<std::string> names = cpu::InstructionSetNames();
  ASSIGN_OR_RETURN(const std::string cap, options.Choice("isa", names));
  const std::span permitted(std::ranges::find(names, cap), names.end());
  const std::vector<cpu::Kernels> sets = cpu::AvailableKernels();
  return *std::ranges::find_first_of(sets, permitted, {}, &cpu::Kernels::instruction_set);
}

MadeBackend MakeCpuBackend(const BackendSetup& setup) {
  using cpu::Precision;
  BackendOptions& options = setup.options;
  ASSIGN_OR_RETURN(const int threads, setup.Threads());
  ASSIGN_OR_RETURN(const cpu::Kernels kernels, ChooseCpuKernels(options));
  ASSIGN_OR_RETURN(std::optional<Precision> precision, ReadPrecision(options));
  ASSIGN_OR_RETURN(const int compact, options.Integer("compact", -1, -1, 1024));
  if (compact >= 0 && !precision) precision = Precision::kFp32;

  ASSIGN_OR_RETURN(Network network, setup.load_network());
  const NetworkTraits traits = network.traits;
  ASSIGN_OR_RETURN(cpu::ProgramInPrecision compiled,
                   cpu::CompileInPrecision(std::move(network), kernels, precision));
  cpu::Program& program = compiled.program;
  // If every pass is compact, no transformed weights are needed.
  if (compiled.precision == Precision::kFp32 && compact < cpu::Program::kUsualPassSize) {
    RETURN_IF_ERROR(program.DeriveWeights(Precision::kFp32));
    ASSIGN_OR_RETURN(const Pages workspace, program.NewWorkspace());
    program.set_compact_limit(compact >= 0 ? compact : program.MeasureCompactLimit(workspace));
  }
  program.FreeUnusedWeights();
  auto backend = std::make_unique<CpuBackend>(traits, std::move(program), compiled.description,
                                              options.Has("threads"));
  RETURN_IF_ERROR(backend->StartThreads(threads));
  return backend;
}

absl::StatusOr<TrainingDevices> MakeCpuTraining(const BackendSetup& setup,
                                                const TrainingSettings& settings) {
  ASSIGN_OR_RETURN(const cpu::Kernels kernels, ChooseCpuKernels(setup.options));
  return MakeHostTrainingDevices(setup, settings, "cpu (" + kernels.instruction_set + ")",
                                 kernels.instructions);
}

// Every precision that each instruction set has instructions for. Only the best set is timed.
BackendModes CpuModes() {
  // Some ten times the errors that are seen, by precision.
  constexpr std::array kTolerances{0.001, 0.05, 0.005, 0.1};
  constexpr double kGradientTolerance = 0.01;
  BackendModes modes;
  for (const cpu::Kernels& kernels : cpu::AvailableKernels()) {
    const bool best = modes.training.empty();
    const std::string isa = "isa=" + kernels.instruction_set;
    modes.training.push_back({isa, kGradientTolerance, best, isa});
    for (size_t i = 0; i < kTolerances.size(); ++i) {
      if (!kernels.arithmetics[i]->native) continue;
      modes.inference.push_back(
          {isa + ",precision=" + cpu::kPrecisionNames[i], kTolerances[i], best});
      if (best) modes.precisions.emplace_back(cpu::kPrecisionNames[i]);
    }
  }
  return modes;
}

}  // namespace

const BackendKind kCpuBackend{"cpu", MakeCpuBackend, MakeCpuTraining, CpuModes};

ObservedRun ObservedRunOnCpu(Network network) {
  const cpu::Kernels kernels = cpu::AvailableKernels()[0];
  return {kernels.instruction_set,
          [kernels, plain = std::move(network.graph)](
              std::span<const Query> queries,
              LayerObserver observer) -> absl::StatusOr<std::vector<Answer>> {
            using cpu::Program;
            ASSIGN_OR_RETURN(const Program program,
                             Program::Compile(Program::FuseFor(kernels, plain), kernels));
            return program.Evaluate(queries, &observer);
          }};
}

}  // namespace salvo
