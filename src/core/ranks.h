#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/archive.h"
#include "core/matrix.h"

namespace rollick {

/// The processes that train one run together. Each makes the same calls in the same order. This base class is a single
/// process.
class Ranks {
 public:
  virtual ~Ranks() = default;

  static Ranks& alone();

  virtual std::size_t index() const { return 0; }
  virtual std::size_t count() const { return 1; }
  bool is_first() const { return index() == 0; }

  /// This rank's part of so many envs or rows.
  Range share_of(std::size_t total) const { return Range{0, total}.part(index(), count()); }

  /// Leaves every rank with the same sums.
  virtual void add_up(std::span<float> /*values*/) {}
  virtual void add_up(std::span<double> /*values*/) {}

  /// Returns every rank's bytes, in order, to every rank. For small messages.
  virtual std::string gather(std::string_view own) { return std::string(own); }

  /// The same, of any size, but only the first rank gets all. The others get their own bytes back.
  virtual std::string collect(std::string_view own) { return std::string(own); }

  /// Replaces each rank's bytes with the first's.
  virtual void broadcast(std::string& /*bytes*/) {}

  template <typename Values>
  auto gathered(const Values& own) {
    return values_in<typename Values::value_type>(gather(bytes_of(own)));
  }

  /// Saves and loads an array with an equal part for each of `units`, of which this rank has its share. Only the first
  /// rank's archive gets the whole array; on loading, every rank's archive has it.
  template <typename Values>
  void put_shared(Archive& archive, const std::string& name, const Values& own) {
    archive.put(name, values_in<typename Values::value_type>(collect(bytes_of(own))));
  }

  template <typename Values>
  void get_shared(const Archive& archive, const std::string& name, Values& own, std::size_t units) const {
    const Range share = share_of(units);
    const std::size_t each = own.size() / share.count;
    std::vector<typename Values::value_type> all(each * units);
    archive.get(name, all);
    std::copy_n(all.data() + share.first * each, own.size(), own.begin());
  }

 private:
  template <typename T>
  static std::vector<T> values_in(std::string_view bytes) {
    std::vector<T> values(bytes.size() / sizeof(T));
    take_bytes(bytes, values);
    return values;
  }
};

inline Ranks& Ranks::alone() {
  static Ranks one;
  return one;
}

}  // namespace rollick
