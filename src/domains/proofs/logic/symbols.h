#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace rollick::logic {

/// Names, numbered from 0 as they come.
class Symbols {
 public:
  /// With `composes`, names are kept in Unicode's form NFC, so that those which look the same are the same.
  explicit Symbols(bool composes = false) : composes_(composes) {}

  std::int32_t intern(std::string_view name);
  std::optional<std::int32_t> find(std::string_view name) const;

  /// The same, but an IRI may have the angle brackets that it lost when N-Triples were read.
  std::optional<std::int32_t> find_written(std::string_view name) const;

  /// Valid until the next `intern`.
  std::string_view name(std::int32_t number) const;
  std::vector<std::string> names() const;
  std::size_t size() const { return starts_.size() - 1; }

 private:
  struct Slot {
    std::uint32_t hash = 0;
    std::int32_t number = -1;
  };

  /// The slot that has the name, or else the empty one where it belongs.
  std::size_t place_of(std::string_view text, std::uint32_t hash) const;

  /// `name` as it is kept, which may be in `buffer`.
  std::string_view kept_form(std::string_view name, std::string& buffer) const;

  bool composes_;
  std::string text_;
  std::vector<std::size_t> starts_{0};
  std::vector<Slot> slots_ = std::vector<Slot>(16);
};

}  // namespace rollick::logic
