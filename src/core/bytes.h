#pragma once

#include <span>
#include <string_view>
#include <type_traits>

namespace rollick {

/// The bytes of an array of plain values.
template <typename Values>
std::string_view bytes_of(const Values& values) {
  const std::span view(values);
  static_assert(std::is_trivially_copyable_v<typename decltype(view)::value_type>);
  return {reinterpret_cast<const char*>(view.data()), view.size_bytes()};
}

/// Fills an array of plain values from the front of `bytes`, and removes them from `bytes`.
template <typename Values>
void take_bytes(std::string_view& bytes, Values&& values) {
  const std::span view(values);
  bytes.remove_prefix(bytes.copy(reinterpret_cast<char*>(view.data()), view.size_bytes()));
}

}  // namespace rollick
