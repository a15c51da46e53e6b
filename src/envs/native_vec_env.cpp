#include "envs/native_vec_env.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "core/spaces.h"

namespace rollick {
namespace {

class NativeVecEnv final : public VecEnv {
 public:
  NativeVecEnv(std::shared_ptr<const detail::ErasedEnv> env, EnvInfo env_info, const EnvBatch& batch)
      : VecEnv(std::move(env_info), batch.indices),
        env_(std::move(env)),
        state_size_(env_->state_size()),
        states_(size() * state_size_),
        elapsed_(size()),
        choices_(size() * info().spec.actions.choices.size()),
        outcomes_(size()),
        legal_(std::make_unique<bool[]>(info().has_masks ? size() * choice_count(info().spec.actions) : 0)) {
    randoms_.reserve(size());
    for (std::size_t i = 0; i < size(); ++i) {
      randoms_.push_back(generator(batch.seed, batch.indices.first + i, batch.purpose));
      env_->reset(state(i), randoms_[i]);
    }
  }

  std::string save() const override {
    std::string records;
    for_each_field(
        *this, [&](const void* field, std::size_t bytes) { records.append(static_cast<const char*>(field), bytes); });
    return records;
  }

  void load(std::string_view records) override {
    for_each_field(*this, [&](void* field, std::size_t bytes) {
      records.remove_prefix(records.copy(static_cast<char*>(field), bytes));
    });
  }

 private:
  template <typename Self, typename Visit>
  static void for_each_field(Self& self, const Visit& visit) {
    for (std::size_t i = 0; i < self.size(); ++i) {
      visit(&self.randoms_[i], sizeof(Random));
      visit(&self.elapsed_[i], sizeof(std::int64_t));
      visit(&self.states_[i * self.state_size_], self.state_size_);
    }
  }

  void* state(std::size_t index) { return &states_[index * state_size_]; }

  void observe_rows(Range rows, MatrixView observations) {
    std::fill_n(observations[rows.first], rows.count * observations.stride, 0.0F);
    env_->observe(state(rows.first), rows.count, observations[rows.first], observations.columns, observations.stride);
  }

  void mask_rows(Range rows, MatrixView masks) {
    if (masks.empty()) return;
    std::fill_n(legal_.get(), rows.count * masks.columns, false);
    env_->legal_actions(state(rows.first), rows.count, legal_.get(), masks.columns);
    for (std::size_t i = 0; i < rows.count; ++i)
      std::copy_n(&legal_[i * masks.columns], masks.columns, masks[rows.first + i]);
  }

  void write_observations(EnvBuffers& out) override {
    observe_rows({0, size()}, out.observations);
    mask_rows({0, size()}, out.masks);
  }

  void advance(ConstMatrixView actions, EnvBuffers& out) override {
    for (std::size_t i = 0; i < choices_.size(); ++i) choices_[i] = static_cast<int>(actions.data[i]);
    env_->step(
        {size(), states_.data(), randoms_.data(), choices_.data(), actions.data, actions.columns, outcomes_.data()});
    const std::int64_t limit = info().spec.max_steps;
    for (std::size_t i = 0; i < size(); ++i) {
      const bool truncated = ++elapsed_[i] == limit;
      out.rewards[i] = outcomes_[i].reward;
      out.terminated[i] = outcomes_[i].terminated ? 1 : 0;
      out.truncated[i] = truncated ? 1 : 0;
      if (!truncated && !outcomes_[i].terminated) continue;
      observe_rows({i, 1}, out.final_observations);
      if (!outcomes_[i].terminated) mask_rows({i, 1}, out.final_masks);
      env_->reset(state(i), randoms_[i]);
      elapsed_[i] = 0;
    }
    write_observations(out);
  }

  std::shared_ptr<const detail::ErasedEnv> env_;
  std::size_t state_size_;
  Buffer<std::byte> states_;
  Buffer<Random> randoms_;
  Buffer<std::int64_t> elapsed_;
  Buffer<int> choices_;
  Buffer<Outcome> outcomes_;
  std::unique_ptr<bool[]> legal_;
};

}  // namespace

std::unique_ptr<VecEnv> make_native_vec_env(std::shared_ptr<const detail::ErasedEnv> env, EnvInfo info,
                                            const EnvBatch& batch) {
  return std::make_unique<NativeVecEnv>(std::move(env), std::move(info), batch);
}

}  // namespace rollick
