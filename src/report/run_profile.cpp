#include "report/run_profile.h"

#include <fmt/format.h>

#include <cmath>

#include "core/json.h"
#include "core/text.h"
#include "kernels/targets.h"
#include "report/advice.h"
#include "report/breakdown.h"

namespace rollick {
namespace {

Json to_json(const ZoneProfile& zone) {
  Json children = Json::array();
  for (const ZoneProfile& child : zone.children) children.push_back(to_json(child));
  const auto& [mean, p50, p95, p99] = zone.latency;
  return {{"name", zone.name},       {"activity", name_of(zone.activity)},
          {"seconds", zone.seconds}, {"self_seconds", zone.self_seconds},
          {"calls", zone.calls},     {"latency", {{"mean", mean}, {"p50", p50}, {"p95", p95}, {"p99", p99}}},
          {"children", children}};
}

double counter_of(const Profile& profile, const char* name) {
  const auto found = profile.counters.find(name);
  return found == profile.counters.end() ? 0 : found->second;
}

std::string gpu_lines(const RunProfile& run) {
  const auto& [inference, learning, upload, download] = run.profile.device_seconds;
  std::string text = fmt::format("  On {}: peak memory {}", run.gpu_name, as_bytes(run.gpu->peak_memory));
  if (run.gpu->utilization) text += fmt::format("; utilisation {:.0f}%", 100 * *run.gpu->utilization);
  if (inference + learning + upload + download == 0) return text + "\n";
  return text + fmt::format("\n    inference {}, learning {}; {} up in {}, {} down in {}\n", as_duration(inference),
                            as_duration(learning), as_bytes(counter_of(run.profile, uploaded_bytes)),
                            as_duration(upload), as_bytes(counter_of(run.profile, downloaded_bytes)),
                            as_duration(download));
}

Json gpu_json(const RunProfile& run) {
  Json json = {{"name", run.gpu_name},
               {"peak_memory_bytes", run.gpu->peak_memory},
               {"utilization", or_null(run.gpu->utilization)}};
  for (std::size_t i = 0; i < device_work_names.size(); ++i)
    json["seconds"][device_work_names[i]] = run.profile.device_seconds[i];
  for (const char* name : {uploaded_bytes, downloaded_bytes}) json[name] = counter_of(run.profile, name);
  return json;
}

}  // namespace

void RunProfile::add_setup(const char* name, double seconds) {
  const double of_all = seconds * static_cast<double>(profile.threads);
  setup_seconds += seconds;
  profile.seconds += seconds;
  profile.root.seconds += of_all;
  profile.root.children.push_back(
      {name, Activity::setup, of_all, of_all, seconds, 1, {seconds, seconds, seconds, seconds}});
}

std::string profile_table(const RunProfile& run, std::size_t columns) {
  const Profile& profile = run.profile;
  std::string rates = fmt::format("  Peak memory {}", as_bytes(run.peak_memory));
  if (run.gpu) {
    rates += fmt::format("; {:.0f} GFLOP/s", run.flop_per_second() / 1e9);
  } else if (run.arithmetic > 0) {
    rates += fmt::format("; {:.3g} GFLOP/s, {:.0f}% of the {:.0f} peak", run.flop_per_second() / 1e9,
                         100 * run.flop_per_second() / run.peak_of_threads(), run.peak_of_threads() / 1e9);
  }
  rates += '\n';
  if (run.gpu) rates += gpu_lines(run);
  if (const SearchCounts& search = run.search; search.batches > 0) {
    rates += fmt::format(
        "  Each second: {} simulations, {} evaluations, {} games; batches {:.0f}% full; {:.0f}% cache hits\n",
        abbreviated(search.simulations / run.training_seconds()),
        abbreviated(search.evaluations / run.training_seconds()), abbreviated(search.games / run.training_seconds()),
        100 * search.batch_fill(), 100 * search.hit_rate());
  }
  if (!run.ranks.empty()) rates += ranks_line(run.ranks, run.training_seconds());
  if (!profiler_compiled_in) return rates;
  const Breakdown breakdown(profile);
  std::string text = fmt::format("\nWhere {} went{}\n", as_duration(profile.seconds),
                                 profile.threads > 1 ? fmt::format(", averaged over {} threads", profile.threads) : "");
  const auto add_row = [&](std::string_view name, double share) {
    const std::string bar(static_cast<std::size_t>(std::lround(30 * share)), '#');
    text += fmt::format("  {:<11}{:>10}{:>7.1f}%{}{}\n", name, as_duration(share * profile.seconds), 100 * share,
                        bar.empty() ? "" : "  ", bar);
  };
  for (std::size_t i = 0; i < activity_names.size(); ++i) {
    const double share = breakdown.share(static_cast<Activity>(i));
    if (share > 0) add_row(activity_names[i], share);
  }
  add_row("other", std::max(0.0, 1 - breakdown.accounted_share()));
  return text + rates + wrapped("Bottleneck: " + advise(run).text, columns) + "\n";
}

std::string profile_json(const RunProfile& run) {
  const Profile& profile = run.profile;
  Json json = {{"format", profile_format.name},
               {"version", profile_format.version},
               {"state", run.state},
               {"first_step", run.steps.first},
               {"last_step", run.steps.end()},
               {"seconds", profile.seconds},
               {"threads", profile.threads},
               {"instruction_set", kernels::current_target()},
               {"gflops", run.flop_per_second() / 1e9},
               {"peak_gflops", run.peak_of_threads() / 1e9},
               {"peak_memory_bytes", static_cast<std::int64_t>(run.peak_memory)}};
  if (const SearchCounts& search = run.search; search.batches > 0) {
    json["search"] = {{"simulations", search.simulations},
                      {"evaluations", search.evaluations},
                      {"cache_hits", search.cache_hits},
                      {"games", search.games},
                      {"batch_fill", search.batch_fill()},
                      {"cache_hit_rate", search.hit_rate()},
                      {"simulations_per_second", search.simulations / run.training_seconds()},
                      {"evaluations_per_second", search.evaluations / run.training_seconds()},
                      {"games_per_second", search.games / run.training_seconds()}};
  }
  if (run.gpu) json["device"] = gpu_json(run);
  if (!run.ranks.empty()) json["ranks"] = parse_json(ranks_json(run.ranks));
  if (profiler_compiled_in) {
    const Breakdown breakdown(profile);
    for (std::size_t i = 0; i < activity_names.size(); ++i) {
      json["breakdown"][std::string(activity_names[i])] = breakdown.share(static_cast<Activity>(i)) * profile.seconds;
    }
    const Advice advice = advise(run);
    json.update({{"accounted", breakdown.accounted_share()},
                 {"bottleneck", advice.bottleneck},
                 {"advice", advice.text},
                 {"counters", profile.counters},
                 {"zones", to_json(profile.root)["children"]}});
  }
  return to_text(json, 1) + "\n";
}

}  // namespace rollick
