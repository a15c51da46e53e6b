#include "domains/proofs/logic/symbols.h"

#include <utility>

#include "core/hash.h"
#include "core/text.h"

namespace rollick::logic {

std::size_t Symbols::place_of(std::string_view text, std::uint32_t hash) const {
  const std::size_t mask = slots_.size() - 1;
  std::size_t place = hash & mask;
  while (slots_[place].number >= 0 && (slots_[place].hash != hash || name(slots_[place].number) != text))
    place = (place + 1) & mask;
  return place;
}

std::string_view Symbols::kept_form(std::string_view name, std::string& buffer) const {
  if (!composes_ || is_ascii(name)) return name;
  return buffer = composed(name).value_or(std::string(name));
}

std::int32_t Symbols::intern(std::string_view name) {
  std::string buffer;
  name = kept_form(name, buffer);
  const auto hash = static_cast<std::uint32_t>(hash_of(name));
  Slot& slot = slots_[place_of(name, hash)];
  if (slot.number >= 0) return slot.number;
  const auto number = static_cast<std::int32_t>(size());
  slot = {hash, number};
  starts_.push_back(text_.append(name).size());
  if (2 * size() <= slots_.size()) return number;
  for (const Slot& old : std::exchange(slots_, std::vector<Slot>(2 * slots_.size()))) {
    if (old.number >= 0) slots_[place_of(this->name(old.number), old.hash)] = old;
  }
  return number;
}

std::optional<std::int32_t> Symbols::find(std::string_view name) const {
  std::string buffer;
  name = kept_form(name, buffer);
  const Slot& slot = slots_[place_of(name, static_cast<std::uint32_t>(hash_of(name)))];
  return slot.number >= 0 ? std::optional(slot.number) : std::nullopt;
}

std::optional<std::int32_t> Symbols::find_written(std::string_view name) const {
  const std::optional<std::int32_t> number = find(name);
  return number || !name.starts_with('<') || !name.ends_with('>') ? number : find(name.substr(1, name.size() - 2));
}

std::string_view Symbols::name(std::int32_t number) const {
  const auto index = static_cast<std::size_t>(number);
  return {text_.data() + starts_[index], starts_[index + 1] - starts_[index]};
}

std::vector<std::string> Symbols::names() const {
  std::vector<std::string> all;
  for (std::size_t i = 0; i < size(); ++i) all.emplace_back(name(static_cast<std::int32_t>(i)));
  return all;
}

}  // namespace rollick::logic
