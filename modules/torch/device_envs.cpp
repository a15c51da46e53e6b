#include "device_envs.h"

#include <ATen/ops/arange.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/from_blob.h>
#include <ATen/ops/stack.h>
#include <ATen/ops/var_mean.h>
#include <ATen/ops/zeros.h>
#include <c10/util/StringUtil.h>

#include <cstring>
#include <map>

#include "core/observation_check.h"
#include "forward.h"
#include "rollick/error.h"
#include "stream.h"

namespace rollick::libtorch {
namespace {

template <typename Values>
Tensor byte_tensor(const Values& values) {
  const std::span<const std::byte> bytes = std::as_bytes(std::span(values));
  return at::from_blob(const_cast<std::byte*>(bytes.data()), {size(bytes.size())}, at::kByte);
}

template <typename T>
std::vector<T> vector_of(const Tensor& host) {
  std::vector<T> values(host.nbytes() / sizeof(T));
  std::memcpy(static_cast<void*>(values.data()), host.data_ptr(), host.nbytes());
  return values;
}

/// Merges [some, envs] Moments over the envs.
Tensor merged(const Tensor& moments) {
  const Tensors fields = moments.unbind(2);
  const Tensor count = fields[0].sum(1, true);
  const Tensor mean = fields[0].mul(fields[1]).sum(1, true).div(count.clamp_min(1));
  return at::cat({count, mean, fields[2].addcmul(fields[0], fields[1].sub(mean).square()).sum(1, true)}, 1);
}

class TorchEnvs final : public DeviceEnvs {
 public:
  TorchEnvs(const DeviceEnvsRequest& request, const LearnerOnDevice& learner, const Platform& platform,
            const ComputeOptions& options)
      : platform_(platform),
        info_(request.info),
        indices_(request.indices),
        columns_(info_),
        lambda_(static_cast<float>(request.lambda)),
        dataset_(learner.dataset),
        graph_cache_(options.graphs ? 1 : 0),
        streams_(platform),
        messages_(streams_, 4, at::kInt) {
    streams_.work->run([&] {
      actor_.emplace(learner.network, learner.parameters, request.outputs, platform, options);
      critic_.emplace(learner.network, learner.parameters, std::vector<std::string>{"value"}, platform, options);
    });
    env_ = request.env.for_device([this](std::span<const std::byte> table) { return copy_of(table); }).value();
    allocate_envs(request);
    allocate_rollout(request);
  }

  State state() override {
    State state;
    guarded([&] {
      Tensors fields = record_fields();
      for (Tensor& field : fields) field = streams_.read(field);
      const std::vector<char> records = vector_of<char>(at::cat(fields, 1));
      state.records.assign(records.begin(), records.end());
      for_each_carried(state, [this]<typename T>(const T* array, std::vector<T>& values) {
        values = vector_of<T>(streams_.read(memory_.at(array)));
      });
    });
    return state;
  }

  void restore(const State& state) override {
    guarded([&] {
      const Tensor records = byte_tensor(state.records).view({size(indices_.count), -1});
      std::int64_t first = 0;
      for (const Tensor& field : record_fields()) {
        streams_.write(field, records.narrow(1, first, field.size(1)));
        first += field.size(1);
      }
      for_each_carried(state, [this](const void* array, const auto& values) {
        streams_.write(memory_.at(array), byte_tensor(values));
      });
    });
  }

  Statistics collect(const Normalizer& normalizer, double least_success) override {
    Statistics statistics;
    guarded([&] {
      const Tensor settings = at::cat({byte_tensor(std::array{least_success}), byte_tensor(input_rules(normalizer))});
      const Tensor staged = platform_.staging(settings.sizes(), at::kByte).copy_(settings);
      streams_.upload(memory_.at(least_success_), staged);
      streams_.clock.time(*streams_.work, DeviceWork::inference,
                          [this] { graph_cache_.run(*streams_.work, {}, [this] { roll_out(); }); });
      statistics = parse_report(vector_of<double>(streams_.read(report_)));
    });
    return statistics;
  }

  Moments center_rewards(RewardBaseline baseline) override {
    return launch_and_merge(CenterRewards{arrays_, baseline.ongoing, baseline.terminal}, Measured::returns);
  }

  Moments estimate_advantages(float scale, float limit) override {
    dataset_ = tensor_of(arrays_.rows);
    return launch_and_merge(FinishRows{arrays_, scale, limit, lambda_}, Measured::targets);
  }

  std::vector<Moments> measure_advantages(std::size_t count,
                                          const std::function<Minibatch(std::size_t)>& minibatch) override {
    std::vector<Moments> moments(count);
    guarded([&] {
      Tensors results;
      for (std::size_t i = 0; i < count; ++i) {
        const Minibatch shards = minibatch(i);
        std::size_t rows = 0;
        for (const auto& shard : shards) rows += shard.size();
        moments[i].count = static_cast<double>(rows);
        const Tensor indices = messages_.send(size(std::max<std::size_t>(rows, 1)), [&shards](const Tensor& host) {
          auto* next = host.data_ptr<std::int32_t>();
          *next = 0;
          for (const auto& shard : shards) next = std::ranges::copy(shard, next).out;
        });
        streams_.work->run([&] {
          const Tensor advantages = dataset_.select(1, size(columns_.advantage)).index_select(0, indices);
          const auto [variance, mean] = at::var_mean(advantages, /*unbiased=*/false);
          results.insert(results.end(), {mean, variance});
        });
      }
      Tensor all;
      streams_.work->run([&] { all = at::stack(results); });
      const std::vector<float> numbers = streams_.read_floats(all);
      for (std::size_t i = 0; i < count; ++i)
        moments[i] = {moments[i].count, numbers[2 * i], numbers[2 * i + 1] * moments[i].count};
    });
    return moments;
  }

  Dataset rows() override {
    host_rows_ = Matrix(arrays_.rows.rows, arrays_.rows.columns, Matrix::Rows::tight);
    guarded([this] { tensor_over(host_rows_.view()).copy_(streams_.read(tensor_of(arrays_.rows))); });
    return host_rows_;
  }

 private:
  /// Zeros on the device.
  template <typename T>
  T* allocate(std::size_t count) {
    Tensor bytes;
    streams_.work->run([&] { bytes = at::zeros({size(count * sizeof(T))}, platform_.floats().dtype(at::kByte)); });
    return static_cast<T*>((memory_[bytes.data_ptr()] = bytes).data_ptr());
  }

  template <typename T>
  View<T> allocate(std::size_t rows, std::size_t columns) {
    return {allocate<T>(rows * columns), rows, columns, columns};
  }

  template <typename T>
  const T* copy_of(std::span<const T> values) {
    if (values.empty()) return nullptr;
    const T* copy = allocate<T>(values.size());
    streams_.write(memory_.at(copy), byte_tensor(values));
    return copy;
  }

  Tensor tensor_of(MatrixView matrix) const {
    return memory_.at(matrix.data).view(at::kFloat).view({size(matrix.rows), -1});
  }
  Tensor doubles_at(const void* array) const { return memory_.at(array).view(at::kDouble); }
  Tensor moments() const { return doubles_at(arrays_.moments.data).view({-1, size(indices_.count), 3}); }

  void allocate_envs(const DeviceEnvsRequest& request) {
    const std::size_t count = indices_.count;
    const std::size_t width = columns_.observation.count;
    const ActionSpace& actions = info_.spec.actions;
    arrays_.choices = allocate<int>(count * columns_.action.count);
    arrays_.action_values = allocate<float>(count * columns_.action.count);
    arrays_.envs = {
        .step = {count, allocate<std::byte>(count * request.env.state_size()), allocate<Random>(count), arrays_.choices,
                 arrays_.action_values, columns_.action.count, allocate<Outcome>(count), actions.choices.size()},
        .elapsed = allocate<std::int64_t>(count),
        .max_steps = info_.spec.max_steps,
        .observation_size = width,
        .observations = allocate<float>(count * width),
        .final_observations = allocate<float>(count * width),
        .truncated = allocate<bool>(count),
        .choice_count = columns_.mask.count,
        .legal = allocate<bool>(count * columns_.mask.count)};
    arrays_.action_randoms = allocate<Random>(count);
    arrays_.choice_counts = copy_of<int>(actions.choices);
    const std::vector<float>& offset = request.action_map.offset;
    const std::vector<float>& scale = request.action_map.scale;
    std::vector<ActionRule> rules;
    for (std::size_t i = 0; i < actions.low.size(); ++i)
      rules.push_back({scale.empty() ? 0 : offset[i], scale.empty() ? 1 : scale[i], actions.low[i], actions.high[i]});
    arrays_.action_rules = copy_of<ActionRule>(rules);
    arrays_.episode_returns = allocate<double>(count);
    arrays_.episode_lengths = allocate<std::int64_t>(count);
    arrays_.discounted_returns = allocate<double>(count);
  }

  void allocate_rollout(const DeviceEnvsRequest& request) {
    const std::size_t count = indices_.count;
    const std::size_t width = columns_.observation.count;
    const std::size_t horizon = arrays_.horizon = request.horizon;
    const auto limit = static_cast<std::size_t>(info_.spec.max_steps);
    arrays_.gamma = request.gamma;
    least_success_ = allocate<double>(1 + width * sizeof(InputRule) / sizeof(double));
    arrays_.input_rules = reinterpret_cast<const InputRule*>(least_success_ + 1);
    arrays_.rows = allocate<float>(count * horizon, columns_.count);
    arrays_.mask_columns = columns_.mask;
    arrays_.inputs = allocate<float>(count * (limit == 0 ? 1 : 2 + (horizon - 1) / limit), width);
    arrays_.last_values = allocate<float>(arrays_.inputs.rows);
    for (MatrixView* matrix :
         {&arrays_.rewards, &arrays_.continues, &arrays_.terminal, &arrays_.final_values, &arrays_.advantages})
      *matrix = allocate<float>(horizon, count);
    arrays_.values = allocate<float>(horizon + 1, count);
    arrays_.ended_returns = allocate<double>(horizon, count);
    arrays_.ended_lengths = allocate<double>(horizon, count);
    arrays_.moments = allocate<Moments>(Measured::observations + width, count);
    arrays_.faults = allocate<Fault>(count);
  }

  /// The fields of VecEnv::save's records, each as [envs, bytes].
  Tensors record_fields() const {
    Tensors fields;
    for (const void* array :
         std::array<const void*, 3>{arrays_.envs.step.randoms, arrays_.envs.elapsed, arrays_.envs.step.states})
      fields.push_back(memory_.at(array).view({size(indices_.count), -1}));
    return fields;
  }

  void for_each_carried(auto& state, const auto& visit) const {
    visit(arrays_.action_randoms, state.action_randoms);
    visit(arrays_.episode_returns, state.episode_returns);
    visit(arrays_.episode_lengths, state.episode_lengths);
    visit(arrays_.discounted_returns, state.discounted_returns);
  }

  std::vector<InputRule> input_rules(const Normalizer& normalizer) const {
    std::vector<InputRule> rules;
    for (const std::size_t categories : category_counts(info_.spec.observation)) {
      const std::size_t i = rules.size();
      rules.push_back(normalizer.enabled() && categories == 0
                          ? InputRule{normalizer.mean(i), normalizer.scale(i), normalizer.clip()}
                          : InputRule{.categories = static_cast<float>(categories)});
    }
    return rules;
  }

  /// The whole rollout. Nothing in it comes from the host, so it is one graph.
  void roll_out() {
    const std::size_t count = indices_.count;
    const Tensor inputs = tensor_of(arrays_.inputs);
    moments().zero_();
    detail::DeviceEnvArrays observing = arrays_.envs;
    observing.only_observe = true;
    platform_.advance_envs(env_, observing);
    platform_.launch(PrepareInputs{arrays_}, count);
    for (std::size_t step = 0; step < arrays_.horizon; ++step) {
      const Tensor outputs = (*actor_)(rows_of(inputs, {0, count})).by_row.contiguous();
      platform_.launch(SampleActions{arrays_, step, view_of(outputs)}, count);
      platform_.advance_envs(env_, arrays_.envs);
      platform_.launch(RecordStep{arrays_, step}, count);
    }
    memory_.at(arrays_.last_values).view(at::kFloat).copy_((*critic_)(inputs).by_row.flatten());
    const Tensor report = make_report();
    report_.defined() ? report_.copy_(report) : report_ = report;
  }

  /// Doubles: the env with the earliest Fault, and that; the successes; each Measured; and the place, return and length
  /// of the last episodes, latest first. A place is -1 where there were fewer.
  Tensor make_report() const {
    const Tensor faults = doubles_at(arrays_.faults).view({size(indices_.count), -1});
    const Tensor faulty = faults.select(1, 0).argmax(0, true);
    const Tensor returns = doubles_at(arrays_.ended_returns.data);
    const Tensor lengths = doubles_at(arrays_.ended_lengths.data);
    const Tensor successes =
        returns.ge(doubles_at(least_success_)[0]).logical_and(lengths.gt(0)).sum(0, true, at::kDouble);
    const auto [places, last] = at::arange(lengths.numel(), lengths.options().dtype(at::kInt))
                                    .masked_fill(lengths.eq(0), -1)
                                    .topk(std::min(lengths.numel(), size(RecentEpisodes::capacity)));
    return at::cat({faulty.to(at::kDouble), faults.index_select(0, faulty)[0], successes, merged(moments()).flatten(),
                    at::stack({places.to(at::kDouble), returns.index_select(0, last), lengths.index_select(0, last)}, 1)
                        .flatten()});
  }

  Statistics parse_report(const std::vector<double>& report) const {
    if (report[1] > 0) fail(static_cast<std::size_t>(report[0]), {report[1], report[2], report[3], report[4]});
    std::size_t next = 6;
    std::vector<Moments> all;
    for (; all.size() < arrays_.moments.rows; next += 3)
      all.push_back({report[next], report[next + 1], report[next + 2]});
    const RewardStatistics rewards{all[Measured::ongoing], all[Measured::terminal], all[Measured::terminated_lengths],
                                   all[Measured::truncated_lengths]};
    const double episodes = rewards.terminated_lengths.count + rewards.truncated_lengths.count;
    Statistics statistics{rewards,
                          all[Measured::returns],
                          {all.begin() + Measured::observations, all.end()},
                          {static_cast<std::int64_t>(episodes), static_cast<std::int64_t>(report[5])}};
    for (; next < report.size() && report[next] >= 0; next += 3) {
      const auto place = static_cast<std::size_t>(report[next]);
      statistics.last_episodes.push_back({place / indices_.count,
                                          place % indices_.count,
                                          {report[next + 1], static_cast<std::int64_t>(report[next + 2])}});
    }
    std::ranges::reverse(statistics.last_episodes);
    return statistics;
  }

  [[noreturn]] void fail(std::size_t env, const Fault& fault) const {
    const auto value = static_cast<float>(fault.value);
    const auto index = static_cast<std::size_t>(fault.index);
    const auto kind = static_cast<Fault::Kind>(static_cast<int>(fault.kind));
    if (kind == Fault::network) throw Error(c10::str("the network gave ", value, ", so its weights have diverged"));
    std::string problem = c10::str("a reward of ", value);
    if (kind == Fault::mask)
      problem = c10::str("no legal action for part ", index, " in an episode that has not ended");
    if (kind == Fault::observation) {
      std::vector<float> observation(columns_.observation.count);
      observation[index] = value;
      problem = ObservationCheck(info_.spec.observation).fault(observation);
    }
    throw Error(c10::str("env ", indices_.first + env, " of ", info_.name, " gave ", problem));
  }

  Moments launch_and_merge(const Kernel& kernel, std::size_t measured) {
    Moments all;
    guarded([&] {
      Tensor result;
      streams_.clock.time(*streams_.work, DeviceWork::learning, [&] {
        streams_.work->run([&] {
          platform_.launch(kernel, indices_.count);
          result = merged(rows_of(moments(), {measured, 1}));
        });
      });
      all = vector_of<Moments>(streams_.read(result))[0];
    });
    return all;
  }

  const Platform& platform_;
  EnvInfo info_;
  Range indices_;
  RolloutColumns columns_;
  float lambda_;
  Tensor& dataset_;
  std::optional<Forward> actor_;
  std::optional<Forward> critic_;
  detail::DeviceEnv env_{};
  std::map<const void*, Tensor> memory_;  ///< The bytes of each array, by its address.
  RolloutArrays arrays_{};
  const double* least_success_ = nullptr;  ///< The input rules follow it, so that one copy sends both.
  Tensor report_;
  Matrix host_rows_;
  GraphCache graph_cache_;
  Streams streams_;
  Uploads messages_;
};

}  // namespace

std::unique_ptr<DeviceEnvs> make_device_envs(const DeviceEnvsRequest& request, const LearnerOnDevice& learner,
                                             const Platform& platform, const ComputeOptions& options) {
  std::unique_ptr<DeviceEnvs> envs;
  guarded([&] { envs = std::make_unique<TorchEnvs>(request, learner, platform, options); });
  return envs;
}

}  // namespace rollick::libtorch
