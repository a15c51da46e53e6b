#include "envs/conformance.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <deque>
#include <utility>

#include "core/bytes.h"
#include "core/hash.h"
#include "core/spaces.h"
#include "envs/random_actions.h"
#include "envs/symptoms.h"
#include "rollick/error.h"

namespace rollick {
namespace {

/// What went wrong, or nothing.
using Fault = std::string;

/// One role's rows of a batch. Each takes random legal actions, which depend only on its place in its env.
struct RandomRole {
  RandomRole(const EnvSource& env, const EnvBatch& batch, std::uint64_t seed)
      : envs(env.make(batch)),
        buffers(envs->info(), envs->rows()),
        actions(envs->rows(), action_size(envs->info().spec.actions), Matrix::Rows::tight) {
    for (std::size_t row = 0; row < envs->rows(); ++row)
      randoms.emplace_back(seed, batch.indices.first * envs->info().agents + row);
    envs->observe(buffers);
  }

  void act() {
    for (std::size_t row = 0; row < envs->rows(); ++row) {
      draw_action(envs->info().spec.actions, envs->info().has_masks ? buffers.masks[row] : nullptr, randoms[row],
                  actions[row]);
      if (envs->info().item_tokens > 0)
        actions[row][0] =
            random_choice(static_cast<int>(buffers.items.view().of_row(row).count), nullptr, randoms[row]);
    }
    envs->announce(actions);
  }

  /// Appends all that one env gave in the last step.
  void write_results(std::size_t env, std::vector<float>& numbers) const {
    for (std::size_t row = env * envs->info().agents; row < (env + 1) * envs->info().agents; ++row) {
      const float* observation = buffers.observations[row];
      const ObservationColumns columns(envs->info().spec.observation);
      numbers.insert(numbers.end(), observation, observation + columns.numbers);
      // A hash stands for the bytes, in parts that floats hold exactly.
      const std::uint64_t hash = hash_of(bytes_of(columns.bytes_in(observation)));
      numbers.insert(numbers.end(), {static_cast<float>(hash % (1U << 24)), static_cast<float>(hash >> 40)});
      numbers.insert(numbers.end(), {buffers.rewards[row], buffers.ended(row) ? 1.0F : 0.0F});
      const Items items = buffers.items.view();
      const Range own = items.rows > 0 ? items.of_row(row) : Range{};
      for (std::size_t item = own.first; item < own.end(); ++item)
        numbers.insert(numbers.end(), items.bag(item).begin(), items.bag(item).end());
    }
  }

  std::unique_ptr<VecEnv> envs;
  EnvBuffers buffers;
  Matrix actions;
  std::vector<Random> randoms;
};

struct RandomPlay {
  RandomPlay(const EnvSource& env, const EnvBatch& batch) {
    for (const EnvSource& role : env.roles()) roles.emplace_back(role, batch, roles.size());
  }

  void step() {
    for (RandomRole& role : roles) role.act();
    for (RandomRole& role : roles) role.envs->step(role.actions, role.buffers);
  }

  /// All that one env gives, for each of the next steps.
  std::vector<std::vector<float>> history(std::size_t env, std::size_t steps) {
    std::vector<std::vector<float>> all(steps);
    for (std::vector<float>& numbers : all) {
      step();
      for (const RandomRole& role : roles) role.write_results(env, numbers);
    }
    return all;
  }

  std::deque<RandomRole> roles;
};

/// Whether the rewards, the episodes' lengths and the observations of one role ever differ.
class Variety {
 public:
  /// Call it after each step.
  void add(const RandomRole& role) {
    const EnvBuffers& buffers = role.buffers;
    running_.resize(role.envs->rows());
    previous_.resize(role.envs->rows());
    for (std::size_t row = 0; row < running_.size(); ++row) {
      running_[row] += buffers.acted[row];
      if (buffers.acted[row] != 0 || buffers.rewards[row] != 0) rewards.add(buffers.rewards[row]);
      if (buffers.ended(row) && running_[row] > 0) lengths.add(std::exchange(running_[row], 0));
      if (buffers.ended(row)) previous_[row].clear();
      if (buffers.acting[row] == 0) continue;
      const std::span<const float> observation = buffers.observations.view().row(row);
      if (!previous_[row].empty()) changes.add(bytes_of(observation) != bytes_of(previous_[row]) ? 1 : 0);
      previous_[row].assign(observation.begin(), observation.end());
      if (first_.empty()) first_.assign(observation.begin(), observation.end());
      observations_differ = observations_differ || bytes_of(observation) != bytes_of(first_);
    }
  }

  Moments rewards;
  Moments lengths;
  Moments changes;  ///< For each step within an episode, whether the observation changed.
  bool observations_differ = false;

 private:
  std::vector<double> running_;
  std::vector<float> first_;
  std::vector<std::vector<float>> previous_;
};

/// Memory followed by a known pattern, to detect overruns.
class GuardedBuffer {
 public:
  explicit GuardedBuffer(std::size_t size) : size_(size), bytes_(size + 4096, pattern) { clear(); }
  void clear() { std::fill_n(bytes_.begin(), size_, 0); }
  void* data() { return bytes_.data(); }
  bool overrun() const {
    return std::any_of(bytes_.begin() + static_cast<std::ptrdiff_t>(size_), bytes_.end(),
                       [](char byte) { return byte != pattern; });
  }

 private:
  static constexpr char pattern = 0x5a;
  std::size_t size_;
  Buffer<char> bytes_;
};

class EnvSuite {
 public:
  explicit EnvSuite(const EnvSource& env) : env_(env), info_(env.info()), steps_(info_.in_python ? 1100 : 10'000) {}

  std::vector<Check> run() {
    using Verdict = Check::Verdict;
    if (!check_if(env_.native() != nullptr, "it writes only within its state, observation and mask", &EnvSuite::overrun,
                  "only envs in C or C++ need this test"))
      return checks_;
    if (!check("it gives finite numbers of the right shape, and a legal action", &EnvSuite::play)) return checks_;
    check("observations stay within their bounds", &EnvSuite::out_of_bounds);
    check("episodes end", &EnvSuite::endless, Verdict::doubtful);
    check("random play meets rewards that differ", &EnvSuite::flat_rewards, Verdict::doubtful);
    check("observations change", &EnvSuite::constant_observations, Verdict::doubtful);
    if (!check("the same seed gives the same episodes", &EnvSuite::unrepeatable)) return checks_;
    check("another seed gives other episodes", &EnvSuite::seed_ignored, Verdict::doubtful);
    check_if(info_.fixed_count == 0, "envs do not affect each other", &EnvSuite::envs_interact,
             "they come as one vector env");
    check_if(info_.restorable, "a saved env goes on exactly", &EnvSuite::unrestorable, "it cannot be saved");
    return checks_;
  }

 private:
  bool check(const char* rule, Fault (EnvSuite::*find)(), Check::Verdict otherwise = Check::Verdict::failed) {
    return add_check(
        checks_, rule, [&] { return (this->*find)(); }, otherwise);
  }

  bool check_if(bool applies, const char* rule, Fault (EnvSuite::*find)(), const char* why_not) {
    if (!applies) checks_.push_back({rule, Check::Verdict::skipped, why_not});
    return !applies || check(rule, find);
  }

  Fault overrun() {
    const detail::ErasedEnv& env = *env_.native();
    const ObservationColumns columns(info_.spec.observation);
    const std::size_t size = columns.numbers;
    const std::size_t choices = info_.has_masks ? choice_count(info_.spec.actions) : 0;
    GuardedBuffer state(env.state_size());
    GuardedBuffer observation(size * sizeof(float));
    GuardedBuffer bytes(columns.bytes);
    GuardedBuffer legal(choices);
    std::vector<float> action(action_size(info_.spec.actions));
    const std::size_t parts = info_.spec.actions.choices.size();
    Random random;
    Outcome outcome{.terminated = true};
    for (std::size_t step = 0, length = 0; step < steps_; ++step, ++length) {
      if (outcome.terminated || (info_.spec.max_steps > 0 && static_cast<int>(length) == info_.spec.max_steps)) {
        env.reset(state.data(), random);
        length = 0;
      }
      observation.clear();
      legal.clear();
      auto* flags = static_cast<bool*>(legal.data());
      env.observe(state.data(), 1, static_cast<float*>(observation.data()), size, size);
      bytes.clear();
      if (columns.bytes > 0) env.observe_bytes(state.data(), {static_cast<std::uint8_t*>(bytes.data()), columns.bytes});
      if (bytes.overrun()) return fmt::format("observe_bytes wrote more than {} bytes", columns.bytes);
      if (choices > 0) env.legal_actions(state.data(), 1, flags, choices);
      if (state.overrun()) return fmt::format("it wrote past its state of {} bytes", env.state_size());
      if (observation.overrun()) return fmt::format("observe wrote more than {} numbers", size);
      if (legal.overrun()) return fmt::format("legal_actions wrote more than {} flags", choices);
      const std::vector<float> mask(flags, flags + choices);
      for (std::size_t part = 0; choices > 0 && part < parts; flags += info_.spec.actions.choices[part++]) {
        if (std::count(flags, flags + info_.spec.actions.choices[part], true) == 0) return {};  // For the next check.
      }
      draw_action(info_.spec.actions, choices > 0 ? mask.data() : nullptr, random, action.data());
      const std::vector<int> whole(action.data(), action.data() + parts);
      env.step({1, state.data(), &random, whole.data(), action.data(), action.size(), &outcome, parts});
    }
    return {};
  }

  Fault play() {
    RandomPlay batch(env_, {{0, info_.in_python ? 2U : 8U}});
    varieties_.resize(batch.roles.size());
    for (std::size_t step = 0; step < steps_; ++step) {
      for (const RandomRole& role : batch.roles) {
        for (std::size_t row = 0; row < role.envs->rows(); ++row) {
          if (role.buffers.acting[row] != 0)
            note_bounds(role.envs->info().spec.observation, role.buffers.observations[row], step);
          ended_ = ended_ || role.buffers.ended(row);
        }
      }
      batch.step();
      for (std::size_t i = 0; i < varieties_.size(); ++i) varieties_[i].add(batch.roles[i]);
    }
    return {};
  }

  void note_bounds(const std::vector<Field>& fields, const float* observation, std::size_t step) {
    std::size_t index = 0;
    for (const Field& field : fields) {
      if (field.type == Field::Type::byte) continue;
      for (std::size_t i = 0; i < field.low.size() && bounds_.empty(); ++i, ++index) {
        if (observation[index] >= field.low[i] && observation[index] <= field.high[i]) continue;
        bounds_ = fmt::format("after {} steps {} is {}, outside {} to {}", step, element_name(fields, index),
                              observation[index], field.low[i], field.high[i]);
      }
    }
  }

  /// The first fault that `find` sees in a role.
  template <typename Find>
  Fault in_some_role(const Find& find) const {
    for (std::size_t i = 0; i < varieties_.size(); ++i) {
      const Fault fault = find(varieties_[i]);
      if (!fault.empty()) return for_role(env_.roles()[i].info().role, fault);
    }
    return {};
  }

  Fault flat_rewards() {
    return in_some_role([](const Variety& seen) {
      return are_flat(seen.rewards, seen.lengths) ? flat_rewards_advice(seen.rewards.mean) : "";
    });
  }

  Fault constant_observations() {
    return in_some_role([this](const Variety& seen) {
      const bool is_bandit = seen.lengths.mean == 1;
      if (is_bandit || info_.item_tokens > 0) return std::string();
      if (!seen.observations_differ) return constant_observation_advice();
      return std::string(seen.changes.count > 0 && seen.changes.mean == 0
                             ? "the observation changes only when an episode starts; does a step give the new state?"
                             : "");
    });
  }

  Fault out_of_bounds() { return bounds_; }

  Fault endless() {
    if (ended_ || info_.spec.max_steps >= static_cast<int>(steps_)) return {};
    return fmt::format("none ended in {} random steps; env.max_steps sets a time limit", steps_);
  }

  std::vector<std::vector<float>> history(const EnvBatch& batch, std::size_t env = 0) const {
    return RandomPlay(env_, batch).history(env, steps_ / 2);
  }

  static Fault difference(const std::vector<std::vector<float>>& a, const std::vector<std::vector<float>>& b,
                          const char* cause) {
    const auto step = std::mismatch(a.begin(), a.end(), b.begin()).first - a.begin();
    return a == b ? Fault() : fmt::format("they differ at step {}; {}", step + 1, cause);
  }

  Fault unrepeatable() {
    return difference(history({{0, 1}, 1}), history({{0, 1}, 1}),
                      info_.in_python
                          ? "call super().reset(seed=seed), and draw all chance from self.np_random"
                          : "draw all chance from the generator given, and keep all that changes in the state");
  }

  Fault seed_ignored() {
    return history({{0, 1}, 1}) != history({{0, 1}, 2}) ? ""
                                                        : "they were the same, which is right only if it has no chance";
  }

  Fault envs_interact() {
    return difference(history({{0, 3}, 1}, 1), history({{1, 1}, 1}),
                      "they share something, such as a global or a generator");
  }

  Fault unrestorable() {
    RandomPlay original(env_, {{0, 1}, 1});
    original.history(0, 37);
    const std::string record = original.roles[0].envs->save();
    const std::vector<Random> randoms = original.roles[0].randoms;
    const auto expected = original.history(0, steps_ / 2);
    RandomPlay copy(env_, {{0, 1}, 2});
    RandomRole& role = copy.roles[0];
    role.envs->load(record);
    role.envs->observe(role.buffers);
    role.randoms = randoms;
    return difference(expected, copy.history(0, steps_ / 2), "the state must hold all that changes, and no pointer");
  }

  const EnvSource& env_;
  EnvInfo info_;
  std::size_t steps_;
  std::vector<Check> checks_;
  Fault bounds_;
  std::vector<Variety> varieties_;
  bool ended_ = false;
};

}  // namespace

bool add_check(std::vector<Check>& checks, const char* rule, const std::function<std::string()>& find,
               Check::Verdict otherwise) {
  Fault fault;
  try {
    fault = find();
  } catch (const Error& error) {
    fault = error.what();
    otherwise = Check::Verdict::failed;
  }
  checks.push_back({rule, fault.empty() ? Check::Verdict::passed : otherwise, fault});
  return fault.empty();
}

std::vector<Check> check_conformance(const EnvSource& env) {
  return env.game() != nullptr ? check_conformance(*env.game()) : EnvSuite(env).run();
}

}  // namespace rollick
