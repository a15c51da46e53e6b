#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <unordered_map>

#include "core/archive.h"
#include "rollick/spaces.h"

namespace rollick {

/// How a byte field is cut into the frames that observations may share: a stack's frames, or else its planes.
struct FrameLayout {
  explicit FrameLayout(const Field& field);

  std::size_t count = 1;
  std::size_t size;             ///< Bytes in each.
  bool is_interleaved = false;  ///< They are the field's last axis.
  std::size_t new_in_step = 1;  ///< What a step is expected to add: a grey frame, or three planes of a colour one.
};

/// The newest frames of one byte field. A frame that equals one of the last `window` is not stored again.
class FrameRing {
 public:
  FrameRing(const FrameLayout& layout, std::size_t capacity, std::size_t window);

  const FrameLayout& layout() const { return layout_; }

  /// Stores the field's frames, and writes the number of each.
  void add(std::span<const std::uint8_t> field, std::span<std::int64_t> numbers);
  void read(std::span<const std::int64_t> numbers, std::span<std::uint8_t> field) const;

  /// The lowest number that `add` may give from now on, and the lowest that is still held.
  std::int64_t oldest_shared() const { return added_ - static_cast<std::int64_t>(window_); }
  std::int64_t oldest_held() const { return added_ - static_cast<std::int64_t>(capacity_); }

  void save(Archive& archive, const std::string& name) const;
  void load(const Archive& archive, const std::string& name);

 private:
  std::string_view frame(std::int64_t number) const {
    return std::string_view(bytes_).substr(static_cast<std::size_t>(number) % capacity_ * layout_.size, layout_.size);
  }
  std::int64_t number_of(std::string_view given);

  FrameLayout layout_;
  std::size_t capacity_;
  std::size_t window_;
  std::int64_t added_ = 0;
  std::string bytes_;
  std::string plane_;
  std::unordered_map<std::uint64_t, std::int64_t> recent_;  ///< By hash. Some are older than the window.
};

}  // namespace rollick
