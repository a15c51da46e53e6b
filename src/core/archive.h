#pragma once

#include <cstdint>
#include <cstring>
#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "core/bytes.h"
#include "core/half.h"
#include "core/os/files.h"
#include "rollick/error.h"

namespace rollick {

/// A kind of file, and the newest version of it that this build reads and writes.
struct Format {
  std::string_view name;
  int version;
};

/// A file from a later release. It is not damaged, so it is no reason to fall back to an older one.
class NewerFormat : public InputError {
 public:
  NewerFormat(const std::string& source, Format known, std::int64_t version);
};

/// Named arrays and texts, stored as safetensors with a format, a version and a checksum in the metadata.
/// Reading throws InputError, with the file's name, for anything missing or of the wrong type or size.
class Archive {
 public:
  static Archive read(const Path& path, Format format);
  static Archive parse(std::string_view bytes, Format format, const std::string& source);
  std::string serialize(Format format) const;

  /// Atomically, and with no copy of the arrays. Throws Error.
  void write(const Path& path, Format format) const;

  /// Floats of each size, and signed integers of 8 and 64 bits, keep their type. Any other plain type is stored as
  /// bytes.
  template <typename Values>
  void put(const std::string& name, const Values& values, const std::vector<std::size_t>& shape = {}) {
    refer_to(name, values, shape);
    Tensor& tensor = tensors_[name];
    tensor.owner = std::make_shared<const std::string>(tensor.bytes);
    tensor.bytes = *tensor.owner;
  }

  /// The same with no copy, so `values` must outlive the archive.
  template <typename Values>
  void refer_to(const std::string& name, const Values& values, const std::vector<std::size_t>& shape = {}) {
    put_bytes(name, type_of<typename Values::value_type>(), bytes_of(values), shape);
  }

  /// Bytes that the archive keeps from now on.
  void take(const std::string& name, std::string bytes) {
    const auto owner = std::make_shared<const std::string>(std::move(bytes));
    refer_to(name, *owner);
    tensors_[name].owner = owner;
  }

  /// Fills `values`, which must be just the size that was stored.
  template <typename Values>
  void get(const std::string& name, Values&& values) const {
    const std::span view(values);
    const std::string_view stored = bytes(name, type_of<typename decltype(view)::value_type>(), view.size_bytes());
    if (!stored.empty()) std::memcpy(static_cast<void*>(view.data()), stored.data(), stored.size());
  }

  template <typename T>
  void put_value(const std::string& name, const T& value) {
    put(name, std::span(&value, 1));
  }

  template <typename T>
  T value(const std::string& name) const {
    T result{};
    get(name, std::span(&result, 1));
    return result;
  }

  /// The bytes of all its arrays.
  std::size_t size() const;

  /// Copies the arrays that it only refers to.
  void own_arrays();

  bool has(const std::string& name) const { return tensors_.contains(name); }

  /// The stored bytes of an array of any size.
  std::string_view bytes(const std::string& name) const;

  std::vector<std::string> names() const;

  /// For an array too large to hold twice: its start stays elsewhere until `append_to` calls `append_start`.
  void defer_start(const std::string& name, std::function<void(std::string&)> append_start) {
    tensors_.at(name).append_start = std::move(append_start);
  }
  void append_to(const std::string& name, std::string& out) const;

  void put_text(const std::string& key, std::string text) { texts_[key] = std::move(text); }
  const std::string& text(const std::string& key) const;

  /// Throws InputError saying that the file is damaged, and how.
  [[noreturn]] void reject(std::string_view problem) const;

 private:
  struct Tensor {
    std::string type;
    std::vector<std::size_t> shape;
    std::string_view bytes;
    std::shared_ptr<const std::string> owner{};
    std::function<void(std::string&)> append_start{};
  };

  template <typename T>
  static constexpr std::string_view type_of() {
    static_assert(std::is_trivially_copyable_v<T>);
    if (std::is_same_v<T, float>) return "F32";
    if (std::is_same_v<T, double>) return "F64";
    if (std::is_same_v<T, Half>) return "F16";
    if (std::is_same_v<T, std::int8_t>) return "I8";
    return std::is_same_v<T, std::int64_t> ? "I64" : "U8";
  }

  void put_bytes(const std::string& name, std::string_view type, std::string_view bytes,
                 std::vector<std::size_t> shape);
  std::string_view bytes(const std::string& name, std::string_view type, std::size_t size) const;
  std::string checksum() const;

  /// The file in order. The first piece is `head`, which this fills.
  std::vector<std::string_view> pieces(Format format, std::string& head) const;

  std::string source_;
  std::map<std::string, Tensor> tensors_;
  std::map<std::string, std::string> texts_;
};

}  // namespace rollick
