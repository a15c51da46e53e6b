#include "learn/curriculum.h"

#include <fmt/format.h>

#include <array>
#include <limits>

#include "core/os/system.h"
#include "core/text.h"
#include "envs/registry.h"

namespace rollick {
namespace {

/// Leaves each env setting as its option writes it, so that a path in it is absolute.
StageSpec build_stage(std::vector<Setting>& table, std::vector<Setting> env_settings, const StageRule& rule,
                      const EnvSource& env) {
  StageSpec stage{.rule = rule};
  Options own;
  own.add("learning_rate", stage.learning_rate, {0, 10}, "");
  stage.rule.declare(own, "");
  for (Setting& setting : table) {
    setting.where.clear();
    if (setting.name.starts_with("env.")) {
      env_settings.push_back(setting);
    } else if (std::ranges::find(own.all(), setting.name, &Option::name) != own.all().end()) {
      own.set(setting, Origin::user);
    } else {
      throw InputError(fmt::format("a stage takes env.*, learning_rate, success, promote, demote and window, not {}",
                                   in_quotes(setting.name)));
    }
  }
  if (stage.rule.demote >= stage.rule.promote && stage.rule.demote > 0)
    throw InputError(
        fmt::format("demote is {}, which is not below promote, {}", stage.rule.demote, stage.rule.promote));
  std::shared_ptr<EnvBuilder> builder = env.builder().another();
  stage.env = std::make_unique<ConfiguredEnv>(
      builder ? EnvChoice{env.info().name, builder} : choose_env(env.info().name), env_settings);
  const Options& read = stage.env->options();
  for (Setting& setting : table) {
    if (setting.name.starts_with("env.") && !read.passes_on(setting.name))
      setting.literal = read.named(setting.name).write().value_or(setting.literal);
  }
  return stage;
}

void check_same_spaces(const EnvSource& own, const EnvSource& stage) {
  const EnvInfo first = own.info();
  const EnvInfo other = stage.info();
  Policy{.spaces = first.spec, .layout = first.layout}.check_fits(other.spec, other.layout, "the stage",
                                                                  "the run's own env");
  if (first.has_masks != other.has_masks || first.agents != other.agents || first.fixed_count != other.fixed_count ||
      first.spec.shape != other.spec.shape || first.item_tokens != other.item_tokens ||
      (first.item_tokens > 0 && own.data() != stage.data()))
    throw InputError("it has other masks, agents, envs or rules than the run's own env");
}

/// The user's own env options lose to a stage's, which may surprise where the stage is a preset's.
void warn_of_overrides(const std::vector<std::vector<Setting>>& tables, const Options& options) {
  for (const Option& option : options.all()) {
    const auto sets_it = [&option](const std::vector<Setting>& table) {
      return std::ranges::find(table, option.name, &Setting::name) != table.end();
    };
    if (!option.name.starts_with("env.") || !options.set_by_user(option.name)) continue;
    if (!options.set_by_user("curriculum.stages") && std::ranges::any_of(tables, sets_it))
      notice(fmt::format("the preset's curriculum.stages set {} too; give your own, or [] for none", option.name));
  }
}

}  // namespace

void StageRule::declare(Options& options, const std::string& prefix) {
  options.add(prefix + "success", success, {}, "An episode succeeds if its return is at least this. Unset: above 0.");
  options.add(prefix + "promote", promote, {0, 1}, "The share of successes at which the next stage starts.");
  options.add(prefix + "demote", demote, {0, 1}, "Below this share, training goes back a stage; 0 for never.");
  options.add(prefix + "window", window, {1, 1e7}, "The latest episodes of a stage that those shares are of.");
}

void Curriculum::declare(Options& options) {
  options.add("curriculum.stages", tables_,
              "Each stage's env.* options and learning_rate, and any of the four below. The last is the task.");
  rule_.declare(options, "curriculum.");
}

void Curriculum::finalize(const Options& options, const EnvSource& env) {
  stages_.clear();
  if (tables_.empty()) return;
  if (env.game() != nullptr) throw InputError("in self-play one side always wins, so a game takes no curriculum");
  warn_of_overrides(tables_, options);
  const std::vector<Setting> own = parse_toml(
      options.to_toml([](const std::string& name) { return name.starts_with("env."); }), "the env's options");
  for (std::vector<Setting>& table : tables_) {
    const Setting place{.name = {}, .items = {}, .where = table.empty() ? "" : table[0].where};
    try {
      StageSpec stage = build_stage(table, own, rule_, env);
      check_same_spaces(env, stage.env->source());
      stages_.push_back(std::move(stage));
    } catch (const InputError& error) {
      throw InputError(place.at(fmt::format("stage {} of the curriculum: {}", stages_.size() + 1, error.what())));
    }
  }
}

SuccessCounts CurriculumState::in_window() const {
  SuccessCounts all;
  for (const SuccessCounts& each : window_) all = {all.episodes + each.episodes, all.successes + each.successes};
  return all;
}

std::optional<double> CurriculumState::success() const {
  const SuccessCounts all = in_window();
  if (all.episodes == 0) return std::nullopt;
  return static_cast<double>(all.successes) / static_cast<double>(all.episodes);
}

void CurriculumState::add(const SuccessCounts& success_counts, Metrics& metrics) {
  const StageRule& rule = stages_[stage_].rule;
  const auto wanted = static_cast<std::int64_t>(rule.window);
  episodes_ += success_counts.episodes;
  if (success_counts.episodes > 0) window_.push_back(success_counts);
  for (std::int64_t held = in_window().episodes; !window_.empty() && (held -= window_.front().episodes) >= wanted;)
    window_.pop_front();
  metrics.push_back({"curriculum/stage", static_cast<double>(stage_ + 1)});
  const std::optional<double> share = success();
  if (!share) return;
  metrics.push_back({"curriculum/success", *share});
  const bool promoted = *share >= rule.promote && stage_ + 1 < stages_.size();
  if (episodes_ < wanted || !(promoted || (*share < rule.demote && stage_ > 0))) return;
  promoted ? ++stage_ : --stage_;
  ++changes_;
  episodes_ = 0;
  window_.clear();
}

Stage CurriculumState::current_stage() const {
  const StageSpec& stage = stages_[stage_];
  return {&stage.env->source(), changes_, stage.learning_rate,
          stage.rule.success.value_or(std::numeric_limits<double>::min())};
}

void CurriculumState::save(Archive& archive) const {
  archive.put("curriculum.course", std::array{static_cast<std::int64_t>(stage_), changes_, episodes_});
  archive.put("curriculum.window", std::vector(window_.begin(), window_.end()));
}

void CurriculumState::load(const Archive& archive) {
  std::array<std::int64_t, 3> counts{};
  archive.get("curriculum.course", counts);
  stage_ = static_cast<std::size_t>(counts[0]);
  if (stage_ >= stages_.size()) archive.reject("its stage is not one of the curriculum's");
  changes_ = counts[1];
  episodes_ = counts[2];
  std::vector<SuccessCounts> window(archive.bytes("curriculum.window").size() / sizeof(SuccessCounts));
  archive.get("curriculum.window", window);
  window_.assign(window.begin(), window.end());
}

}  // namespace rollick
