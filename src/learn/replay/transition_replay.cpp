#include "learn/replay/transition_replay.h"

#include <fmt/format.h>

#include <algorithm>

namespace rollick {
namespace {

std::vector<FrameLayout> frame_layouts(const EnvInfo& env) {
  std::vector<FrameLayout> layouts;
  for (const Field& field : env.spec.observation) {
    if (field.type == Field::Type::byte) layouts.emplace_back(field);
  }
  return layouts;
}

// Stored runs depend on these two rules.
std::size_t window_for(const FrameLayout& layout, const TransitionReplay::Sizes& sizes) {
  return 2 * layout.count * (sizes.steps_apart + 1);
}

// A twentieth more is for the first frames of episodes.
std::size_t frame_capacity(const FrameLayout& layout, const TransitionReplay::Sizes& sizes) {
  const std::size_t expected = sizes.capacity * layout.new_in_step;
  return (sizes.keeps_all ? 2 * sizes.capacity * layout.count : expected + expected / 20) +
         2 * window_for(layout, sizes);
}

std::size_t ring_words(const EnvInfo& env) {
  std::size_t words = 0;
  for (const FrameLayout& layout : frame_layouts(env)) words += 1 + 2 * layout.count;
  return words;
}

std::size_t record_size(const EnvInfo& env) {
  const ObservationColumns observed(env.spec.observation);
  const std::size_t floats = TransitionColumns(env).count - 2 * (observed.count() - observed.numbers);
  return observed.bytes == 0
             ? floats * sizeof(float)
             : ring_words(env) * sizeof(std::int64_t) + round_up(floats * sizeof(float), sizeof(std::int64_t));
}

std::string ring_name(std::size_t index) { return fmt::format("replay.field{}", index); }

}  // namespace

TransitionReplay::TransitionReplay(const EnvInfo& env, const Sizes& sizes)
    : columns_(env),
      observed_(env.spec.observation),
      capacity_(sizes.capacity),
      words_(ring_words(env)),
      others_{{{0, observed_.numbers},
               {columns_.action.first, columns_.next_observation.first + observed_.numbers - columns_.action.first},
               {columns_.next_mask.first, columns_.count - columns_.next_mask.first}}},
      record_(record_size(env) / sizeof(std::int64_t)),
      records_(record_size(env), sizes.capacity) {
  for (const FrameLayout& layout : frame_layouts(env))
    rings_.emplace_back(layout, frame_capacity(layout, sizes), window_for(layout, sizes));
}

double TransitionReplay::bytes_for(const EnvInfo& env, const Sizes& sizes) {
  double bytes = static_cast<double>(sizes.capacity) * static_cast<double>(record_size(env));
  for (const FrameLayout& layout : frame_layouts(env))
    bytes += static_cast<double>(frame_capacity(layout, sizes)) * static_cast<double>(layout.size);
  return bytes;
}

Range TransitionReplay::add(const float* transition) {
  if (rings_.empty()) {
    records_.add(bytes_of(std::span(transition, columns_.count)));
  } else {
    add_with_frames(transition);
  }
  const std::size_t first = oldest_ = std::max(oldest_, added() - used_slots());
  while (!rings_.empty() && has_lost_frames(oldest_)) ++oldest_;
  return {first, oldest_ - first};
}

void TransitionReplay::add_with_frames(const float* transition) {
  // Nothing values what follows the task's end, and an env need not have written it.
  const std::size_t next = transition[columns_.discount] == 0 ? 0 : columns_.next_observation.first;
  std::span<std::int64_t> words = record_;
  Range field;
  for (FrameRing& ring : rings_) {
    const std::size_t count = ring.layout().count;
    field = {field.end(), count * ring.layout().size};
    words[0] = ring.oldest_shared();
    ring.add(observed_.bytes_in(transition).subspan(field.first, field.count), words.subspan(1, count));
    ring.add(observed_.bytes_in(transition + next).subspan(field.first, field.count), words.subspan(1 + count, count));
    words = words.subspan(1 + 2 * count);
  }
  char* rest = reinterpret_cast<char*>(words.data());
  for (const Range columns : others_)
    rest += bytes_of(std::span(transition + columns.first, columns.count)).copy(rest, SIZE_MAX);
  records_.add(bytes_of(record_));
}

std::span<const std::int64_t> TransitionReplay::words_of(std::size_t number) const {
  return {reinterpret_cast<const std::int64_t*>(records_.at(static_cast<std::int64_t>(number))), words_};
}

bool TransitionReplay::has_lost_frames(std::size_t number) const {
  std::span words = words_of(number);
  for (const FrameRing& ring : rings_) {
    if (std::max<std::int64_t>(words[0], 0) < ring.oldest_held()) return true;
    words = words.subspan(1 + 2 * ring.layout().count);
  }
  return false;
}

void TransitionReplay::read(std::size_t slot, float* transition) const {
  const auto* rest =
      reinterpret_cast<const float*>(records_.at(static_cast<std::int64_t>(slot)) + words_ * sizeof(std::int64_t));
  if (rings_.empty()) return static_cast<void>(std::copy_n(rest, columns_.count, transition));
  for (const Range columns : others_) {
    std::copy_n(rest, columns.count, transition + columns.first);
    rest += columns.count;
  }
  std::span words = words_of(slot);
  Range field;
  for (const FrameRing& ring : rings_) {
    const std::size_t count = ring.layout().count;
    field = {field.end(), count * ring.layout().size};
    ring.read(words.subspan(1, count), observed_.bytes_in(transition).subspan(field.first, field.count));
    ring.read(words.subspan(1 + count, count),
              observed_.bytes_in(transition + columns_.next_observation.first).subspan(field.first, field.count));
    words = words.subspan(1 + 2 * count);
  }
}

std::size_t TransitionReplay::draw(Random& random) const {
  const auto drawn = static_cast<std::size_t>(random.below(static_cast<int>(count())));
  return count() == used_slots() ? drawn : slot_of(oldest_ + drawn);
}

void TransitionReplay::save(Archive& archive) const {
  records_.save(archive, Ranks::alone());
  for (std::size_t i = 0; i < rings_.size(); ++i) rings_[i].save(archive, ring_name(i));
}

void TransitionReplay::load(const Archive& archive) {
  records_.load(archive, Ranks::alone(), capacity_);
  for (std::size_t i = 0; i < rings_.size(); ++i) rings_[i].load(archive, ring_name(i));
  oldest_ = added() - used_slots();
  while (oldest_ < added() && has_lost_frames(oldest_)) ++oldest_;
}

}  // namespace rollick
