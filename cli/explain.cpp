#include "cli/explain.h"

#include <fmt/core.h>

#include "bridge/slurm/words/words.h"
#include "cli/output.h"

namespace berth::cli {
namespace {

using Sentences = std::vector<std::string>;

// What Slurm's reason means, and whether and when the pod can start.
Sentences Outlook(const PodView& view) {
  const slurm::PendingMeaning meaning = slurm::MeaningOfPending(view.reason);
  Sentences sentences;
  // Berth may know of an obstacle that Slurm's reason does not show.
  if (!meaning.words.empty() && (view.waiting_helps || !meaning.waiting_helps)) {
    sentences.emplace_back(meaning.words);
  }
  if (!view.waiting_helps || !meaning.waiting_helps) {
    sentences.emplace_back("Waiting will not start it");
    return sentences;
  }
  if (view.lacks_time_limit && !meaning.with_time_limit.empty()) {
    sentences.push_back(fmt::format("{}: give the pod the annotation sunk.coreweave.com/timeout",
                                    meaning.with_time_limit));
  }
  if (view.state == "Queued") {
    sentences.push_back(view.expected_start.empty()
                            ? "Slurm has no estimate of its start"
                            : "Slurm expects to start it by " + view.expected_start);
  }
  return sentences;
}

Sentences SummaryOfGone(const PodView& view) {
  if (view.reason == "Scheduled") {
    return {"is gone. It ran as Slurm job " + view.job_id,
            "No failure, eviction or deletion is on record, which is how a short pod that has "
            "succeeded looks"};
  }
  if (view.job_id.empty()) return {"is gone"};
  if (view.reason.empty()) return {"is gone. It last waited as Slurm job " + view.job_id};
  return {"is gone. It had Slurm job " + view.job_id};
}

// The first goes on from the pod's name.
Sentences Summary(const PodView& view) {
  if (view.state == "Gone") return SummaryOfGone(view);
  const std::string job = view.job_id.empty() ? "" : ", as Slurm job " + view.job_id;
  if (view.state == "Gated") {
    return {"is held by a scheduling gate. Berth submits it once spec.schedulingGates is empty"};
  }
  if (view.state == "Waiting" && view.message.empty()) {
    return {
        "has not been taken up by Berth. If that lasts, the scheduler is down or does not "
        "serve this namespace"};
  }
  if (view.state == "Waiting" || view.state == "Queued") {
    Sentences sentences = Outlook(view);
    sentences.insert(sentences.begin(), view.state == "Waiting"
                                            ? "has no place in Slurm's queue yet"
                                            : "waits in partition " + view.partition + job);
    return sentences;
  }
  const std::string place = (view.node.empty() ? "" : " on " + view.node) + job;
  if (view.state == "Starting") return {"is starting" + place};
  if (view.state == "Running") return {"is running" + place};
  if (view.state == "Terminating") return {"is being stopped" + place};
  return {(view.state == "Failed" ? "failed" : "succeeded") + place};
}

}  // namespace

std::string Explain(const PodView& view) {
  std::string text = Printable(fmt::format("Pod {}/{} ", view.ns, view.name));
  for (const std::string& sentence : Summary(view)) text += Printable(sentence) + ".\n";
  const bool message_has_reason =
      view.state == "Queued" || view.state == "Waiting" || view.reason.empty();
  const std::string detail = message_has_reason     ? view.message
                             : view.message.empty() ? view.reason
                                                    : view.reason + ": " + view.message;
  return detail.empty() ? text : text + "  " + Printable(detail) + "\n";
}

}  // namespace berth::cli
