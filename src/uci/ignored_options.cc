#include "uci/ignored_options.h"

namespace salvo {

void DeclareIgnoredOptions(OptionSet& options) {
  constexpr int kMany = 100'000;
  options.AddIgnored({"sticky-endgames", "StickyEndgames"}, true);
  options.AddIgnored({"time-manager", "TimeManager"}, std::string("legacy"));
  options.AddIgnored({"strict-uci-timing", "StrictTiming"}, false);
  options.AddIgnored({"max-collision-events", "MaxCollisionEvents"}, 917, 1, 65'536);
  options.AddIgnored({"max-collision-visits", "MaxCollisionVisits"}, 80'000, 1, 100'000'000);
  options.AddIgnored({"max-collision-visits-scaling-start", "MaxCollisionVisitsScalingStart"}, 28,
                     1, kMany);
  options.AddIgnored({"max-collision-visits-scaling-end", "MaxCollisionVisitsScalingEnd"}, 145'000,
                     0, 100'000'000);
  options.AddIgnored({"max-collision-visits-scaling-power", "MaxCollisionVisitsScalingPower"},
                     1.25f, 0.01f, 100.0f);
  options.AddIgnored({"out-of-order-eval", "OutOfOrderEval"}, true);
  options.AddIgnored({"max-out-of-order-evals-factor", "MaxOutOfOrderEvalsFactor"}, 2.4f, 0.0f,
                     100.0f);
  options.AddIgnored({"max-concurrent-searchers", "MaxConcurrentSearchers"}, 1, 0, 128);
  options.AddIgnored({"task-workers", "TaskWorkers"}, -1, -1, 128);
  options.AddIgnored({"minimum-processing-work", "MinimumProcessingWork"}, 20, 2, kMany);
  options.AddIgnored({"minimum-picking-work", "MinimumPickingWork"}, 1, 1, kMany);
  options.AddIgnored({"minimum-remaining-picking-work", "MinimumRemainingPickingWork"}, 20, 0,
                     kMany);
  options.AddIgnored({"minimum-per-task-processing", "MinimumPerTaskProcessing"}, 8, 1, kMany);
  options.AddIgnored({"idling-minimum-work", "IdlingMinimumWork"}, 0, 0, 10'000);
  options.AddIgnored({"thread-idling-threshold", "ThreadIdlingThreshold"}, 1, 0, 128);
  options.AddIgnored({"search-spin-backoff", "SearchSpinBackoff"}, false);
  options.AddIgnored({"solid-tree-threshold", "SolidTreeThreshold"}, 100, 1, 2'000'000'000);
  options.AddIgnored({"garbage-collection-delay", "GarbageCollectionDelay"}, 10.0f, 0.0f, 100.0f);
}

}  // namespace salvo
