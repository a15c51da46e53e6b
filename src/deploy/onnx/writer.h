#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace rollick::onnx {

/// TensorProto.DataType
enum Type : std::int64_t { float32 = 1, uint8 = 2, int8 = 3, int64 = 7, boolean = 9, float16 = 10 };

using Value = std::string;  ///< A tensor's name.
using Ints = std::vector<std::int64_t>;
using Attributes = std::map<std::string, std::variant<std::int64_t, float, Ints>>;

constexpr std::int64_t dim(std::size_t size) { return static_cast<std::int64_t>(size); }

/// Writes a model of operator set 17, node by node.
class Writer {
 public:
  /// `shape` follows the batch's axis.
  Value input(const std::string& name, Type type, const Ints& shape);
  void output(const std::string& name, const Value& value, Type type, const Ints& shape);

  Value node(const std::string& op, const std::vector<Value>& inputs, const Attributes& attributes = {});

  Value constant(Type type, const Ints& shape, std::string_view bytes);
  Value floats(std::span<const float> values);
  Value scalar(float value);
  Value ints(const Ints& values);

  Value cast(const Value& value, Type type) { return node("Cast", {value}, {{"to", std::int64_t{type}}}); }
  Value unsqueeze(const Value& value, std::int64_t axis) { return node("Unsqueeze", {value, ints({axis})}); }
  Value transpose(const Value& value, const Ints& order) { return node("Transpose", {value}, {{"perm", order}}); }

  /// The batch's axis stays, and `shape` follows it.
  Value reshape(const Value& value, Ints shape);

  /// Of the last axis.
  Value columns(const Value& value, std::size_t first, std::size_t count);

  /// The file. Throws InputError if it is too large for the format.
  std::string finish(const std::map<std::string, std::string>& metadata) const;

 private:
  void add_node(const std::string& op, const std::vector<Value>& inputs, const Value& output,
                const Attributes& attributes);
  void declare(std::uint32_t field, const std::string& name, Type type, const Ints& shape);

  std::string graph_;  ///< The fields of the GraphProto so far.
  std::size_t names_ = 0;
};

}  // namespace rollick::onnx
