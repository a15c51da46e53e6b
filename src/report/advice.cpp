#include "report/advice.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/text.h"
#include "report/breakdown.h"

namespace rollick {
namespace {

/// Below this, a batch reads every weight for too few rows.
constexpr double efficient_batch_rows = 16;

double seconds_in(const ZoneProfile& zone, std::string_view name) {
  if (zone.name == name) return zone.seconds;
  double seconds = 0;
  for (const ZoneProfile& child : zone.children) seconds += seconds_in(child, name);
  return seconds;
}

class Adviser {
 public:
  explicit Adviser(const RunProfile& run) : run_(run), hints_(run.tuning_hints), breakdown_(run.profile) {}

  Advice advice() const {
    Advice advice = about(busiest());
    if (run_.one_thread && (advice.bottleneck == "env" || busiest() == Activity::search)) {
      if (run_.workers_are_off && run_.cores > 1)
        advice.text += " If a step takes over 100 us or so, env.workers spreads the envs over processes.";
      return advice;
    }
    if (const double waiting = breakdown_.share(Activity::waiting) / (1 - breakdown_.share(Activity::setup));
        waiting > 0.35) {
      advice.text +=
          run_.profile.threads > run_.cores
              ? fmt::format(" Threads outnumber the cores, so lower --threads to {}.", run_.cores)
              : fmt::format(" Threads wait {:.0f}% of their time: raise {} to give each more work, or lower --threads.",
                            100 * waiting, hints_.parallel_work);
    } else if (run_.profile.threads < std::min(run_.cores, run_.useful_threads)) {
      advice.text += fmt::format(" There are {} cores, so more --threads may help too.", run_.cores);
    }
    return advice;
  }

 private:
  Activity busiest() const {
    Activity most = Activity::env;
    for (std::size_t i = 0; i < activity_names.size(); ++i) {
      if (breakdown_.share_of_work(static_cast<Activity>(i)) > breakdown_.share_of_work(most))
        most = static_cast<Activity>(i);
    }
    return most;
  }

  double counter(const char* name) const {
    const auto found = run_.profile.counters.find(name);
    return found == run_.profile.counters.end() ? 0 : found->second;
  }

  std::string share(Activity activity) const {
    return fmt::format("{:.0f}% of the work", 100 * breakdown_.share_of_work(activity));
  }

  double percent_of_peak(Activity activity, const char* flop) const {
    return 100 * counter(flop) / breakdown_.seconds(activity) / run_.peak;
  }

  std::string network() const {
    return fmt::format("the network ({} parameters)", with_commas(static_cast<std::int64_t>(run_.parameters)));
  }

  std::string_view network_size() const {
    const bool in_body = run_.listed_share > 0.5 && hints_.network_size.starts_with("network.");
    return in_body ? "the layers that take most of the arithmetic, with network.width or network.layers"
                   : hints_.network_size;
  }

  Advice about(Activity activity) const {
    if (activity == Activity::learning && !hints_.about_learning.empty())
      return {"network", std::string(hints_.about_learning)};
    if ((activity == Activity::inference || activity == Activity::learning) && hints_.network_size.empty())
      return about_table();
    if ((activity == Activity::inference || activity == Activity::learning) && run_.gpu) return about_gpu(activity);
    if (activity == Activity::inference) return about_inference();
    if (activity == Activity::learning) return about_learning();
    if (activity == Activity::evaluation) return about_evaluation();
    if (activity == Activity::saving) return about_saving();
    if (activity == Activity::search) {
      return {"search", fmt::format("the tree and the rules of {}. They take {} a simulation, which is {}. Make the "
                                    "rules faster, or use a larger network, which costs little here.",
                                    run_.env, as_duration(breakdown_.seconds(activity) / run_.search.simulations),
                                    share(activity))};
    }
    const double each_step =
        breakdown_.seconds(activity) / static_cast<double>(std::max<std::size_t>(run_.steps.count, 1));
    return {
        "env",
        fmt::format("the env. A step of {} takes {}, which is {}. Make its step faster{}.", run_.env,
                    as_duration(each_step), share(activity),
                    hints_.passes.empty() ? "" : fmt::format(", or raise {} to learn more from each", hints_.passes))};
  }

  /// The CPU's peak says nothing here.
  Advice about_gpu(Activity activity) const {
    const bool acting = activity == Activity::inference;
    return {"network", fmt::format("{}. {} takes {}. Larger batches use {} better: raise {}{}.", network(),
                                   acting ? "Acting" : "Learning", share(activity), run_.gpu_name,
                                   acting ? hints_.inference_batch : hints_.learning_batch,
                                   acting ? "" : ", or try run.precision=bf16")};
  }

  Advice about_table() const {
    const double seconds = breakdown_.seconds(Activity::learning) + breakdown_.seconds(Activity::inference);
    return {
        "table",
        fmt::format(
            "stepping and updating the table ({} values), at {:.3g} ns a step. Only {} spreads that over more cores.",
            with_commas(static_cast<std::int64_t>(run_.parameters)),
            1e9 * seconds / static_cast<double>(run_.steps.count), hints_.parallel_work)};
  }

  Advice about_inference() const {
    const double rows = counter(counters::inference_rows) / counter(counters::inference_batches);
    const double efficiency = percent_of_peak(Activity::inference, counters::inference_flop);
    if (rows < efficient_batch_rows && efficiency < 50) {
      return {"batch size", fmt::format("inference batches are too small to be efficient. At {:.3g} row{} each, {} "
                                        "runs at {:.0f}% of the peak and takes {}. Raise {}.",
                                        rows, rows == 1 ? "" : "s", network(), efficiency, share(Activity::inference),
                                        hints_.inference_batch)};
    }
    return {"network", fmt::format("{}. Acting takes {}, at {:.0f}% of the peak. Shrink {}.", network(),
                                   share(Activity::inference), efficiency, network_size())};
  }

  Advice about_learning() const {
    const double fixed = seconds_in(run_.profile.root, "optimizer") / breakdown_.seconds(Activity::learning);
    const std::string measured =
        fmt::format("{}. Learning takes {}, at {:.0f}% of the peak", network(), share(Activity::learning),
                    percent_of_peak(Activity::learning, counters::learning_flop));
    if (fixed > 0.25) {
      return {
          "network",
          fmt::format(
              "{}, and {:.0f}% of that is the optimizer's, which costs the same for any batch. Raise {}, or shrink {}.",
              measured, 100 * fixed, hints_.learning_batch, network_size())};
    }
    return {"network", fmt::format("{}. Lower {}, or shrink {}.", measured, hints_.passes, network_size())};
  }

  Advice about_evaluation() const {
    const bool env = breakdown_.env_share_of_evaluation() > 0.5;
    return {
        env ? "env" : "evaluation",
        fmt::format("{} in evaluation, which takes {}. Lower eval.episodes, or raise eval.every.",
                    env ? fmt::format("the env {}", run_.env) : (hints_.network_size.empty() ? "acting" : network()),
                    share(Activity::evaluation))};
  }

  Advice about_saving() const {
    const ZoneProfile& root = run_.profile.root;
    if (seconds_in(root, "log") > seconds_in(root, "save")) {
      return {"saving", fmt::format("logging each iteration takes {}. Raise {}, for fewer and longer ones.",
                                    share(Activity::saving), hints_.iteration_size)};
    }
    const char* remedy = counter("checkpoints") > 1 ? "Raise run.checkpoint_seconds, or put --out on a faster disk."
                                                    : "It saved only once, so a longer run would not notice.";
    return {"saving", fmt::format("saving takes {}. {}", share(Activity::saving), remedy)};
  }

  const RunProfile& run_;
  const TuningHints& hints_;
  Breakdown breakdown_;
};

}  // namespace

Advice advise(const RunProfile& run) { return Adviser(run).advice(); }

}  // namespace rollick
