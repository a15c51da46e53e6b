#include "learn/replay/frames.h"

#include <algorithm>

#include "core/hash.h"
#include "core/images.h"
#include "core/spaces.h"

namespace rollick {

FrameLayout::FrameLayout(const Field& field) : size(field_size(field)) {
  constexpr std::size_t colors = 3;
  const std::optional<ImageLayout> image = is_image(field) ? layout_of(field) : std::nullopt;
  if (!image) return;
  is_interleaved = image->frames == 1 && image->channels > 1 && image->channels != colors;
  count = is_interleaved ? image->channels : image->frames;
  size /= count;
  if (count % colors == 0 && size == image->height * image->length) new_in_step = colors;
}

FrameRing::FrameRing(const FrameLayout& layout, std::size_t capacity, std::size_t window)
    : layout_(layout), capacity_(capacity), window_(window), plane_(layout.size, '\0') {
  bytes_.reserve(capacity * layout.size);
}

std::int64_t FrameRing::number_of(std::string_view given) {
  if (recent_.size() > 2 * window_)
    std::erase_if(recent_, [this](const auto& entry) { return entry.second < oldest_shared(); });
  const auto [entry, is_new] = recent_.try_emplace(hash_of(given));
  std::int64_t& number = entry->second;
  if (!is_new && number >= oldest_shared() && frame(number) == given) return number;
  const std::size_t place = static_cast<std::size_t>(added_) % capacity_ * layout_.size;
  place < bytes_.size() ? bytes_.replace(place, given.size(), given) : bytes_.append(given);
  return number = added_++;
}

void FrameRing::add(std::span<const std::uint8_t> field, std::span<std::int64_t> numbers) {
  for (std::size_t i = 0; i < layout_.count; ++i) {
    for (std::size_t cell = 0; layout_.is_interleaved && cell < layout_.size; ++cell)
      plane_[cell] = static_cast<char>(field[cell * layout_.count + i]);
    numbers[i] = number_of(layout_.is_interleaved ? plane_ : bytes_of(field.subspan(i * layout_.size, layout_.size)));
  }
}

void FrameRing::read(std::span<const std::int64_t> numbers, std::span<std::uint8_t> field) const {
  const std::size_t count = layout_.count;
  for (std::size_t i = 0; i < count; ++i) {
    std::string_view stored = frame(numbers[i]);
    if (!layout_.is_interleaved) take_bytes(stored, field.subspan(i * layout_.size, layout_.size));
    for (std::size_t cell = 0; cell < stored.size(); ++cell)
      field[cell * count + i] = static_cast<std::uint8_t>(stored[cell]);
  }
}

void FrameRing::save(Archive& archive, const std::string& name) const {
  archive.refer_to(name + ".frames", bytes_);
  archive.put_value(name + ".added", added_);
}

void FrameRing::load(const Archive& archive, const std::string& name) {
  added_ = archive.value<std::int64_t>(name + ".added");
  bytes_.clear();
  archive.append_to(name + ".frames", bytes_);
  if (bytes_.size() != std::min(static_cast<std::size_t>(added_), capacity_) * layout_.size)
    archive.reject("its frames have the wrong size");
  recent_.clear();
  for (std::int64_t number = std::max<std::int64_t>(oldest_shared(), 0); number < added_; ++number)
    recent_[hash_of(frame(number))] = number;
}

}  // namespace rollick
