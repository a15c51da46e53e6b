#include "deploy/onnx/writer.h"

#include <fmt/format.h>

#include <protozero/pbf_writer.hpp>

#include "core/bytes.h"
#include "rollick/error.h"

namespace rollick::onnx {
namespace {

using protozero::pbf_writer;

// Field numbers, from onnx.proto.
enum ModelField : std::uint32_t {
  ir_version = 1,
  producer_name = 2,
  producer_version = 3,
  model_graph = 7,
  opset_import = 8,
  metadata_props = 14
};
enum GraphField : std::uint32_t {
  graph_node = 1,
  graph_name = 2,
  graph_initializer = 5,
  graph_input = 11,
  graph_output = 12
};
enum NodeField : std::uint32_t { node_input = 1, node_output = 2, node_name = 3, op_type = 4, node_attribute = 5 };
enum AttributeField : std::uint32_t {
  attribute_name = 1,
  attribute_float = 2,
  attribute_int = 3,
  attribute_ints = 8,
  attribute_type = 20
};
enum AttributeType : std::int32_t { is_float = 1, is_int = 2, is_ints = 7 };
enum TensorField : std::uint32_t { tensor_dims = 1, tensor_data_type = 2, tensor_name = 8, raw_data = 9 };
enum InfoField : std::uint32_t {
  info_name = 1,
  info_type = 2,
  tensor_type = 1,
  elem_type = 1,
  type_shape = 2,
  shape_dim = 1,
  dim_value = 1,
  dim_param = 2
};
enum PairField : std::uint32_t { pair_key = 1, pair_value = 2, opset_domain = 1, opset_version = 2 };

constexpr std::size_t max_graph_bytes = 2'000'000'000;

void check_size(std::size_t bytes) {
  if (bytes > max_graph_bytes) throw InputError("the policy is over 2 GB, which is more than an ONNX file can hold");
}

}  // namespace

void Writer::declare(std::uint32_t field, const std::string& name, Type type, const Ints& shape) {
  pbf_writer graph(graph_);
  pbf_writer info(graph, field);
  info.add_string(info_name, name);
  pbf_writer any_type(info, info_type);
  pbf_writer tensor(any_type, tensor_type);
  tensor.add_int64(elem_type, type);
  pbf_writer dims(tensor, type_shape);
  pbf_writer(dims, shape_dim).add_string(dim_param, "batch");
  for (const std::int64_t size : shape) pbf_writer(dims, shape_dim).add_int64(dim_value, size);
}

Value Writer::input(const std::string& name, Type type, const Ints& shape) {
  declare(graph_input, name, type, shape);
  return name;
}

void Writer::output(const std::string& name, const Value& value, Type type, const Ints& shape) {
  add_node("Identity", {value}, name, {});
  declare(graph_output, name, type, shape);
}

void Writer::add_node(const std::string& op, const std::vector<Value>& inputs, const Value& output,
                      const Attributes& attributes) {
  pbf_writer graph(graph_);
  pbf_writer added(graph, graph_node);
  for (const Value& each : inputs) added.add_string(node_input, each);
  added.add_string(node_output, output);
  added.add_string(node_name, "make_" + output);
  added.add_string(op_type, op);
  for (const auto& [name, value] : attributes) {
    pbf_writer attribute(added, node_attribute);
    attribute.add_string(attribute_name, name);
    if (const auto* whole = std::get_if<std::int64_t>(&value)) {
      attribute.add_int64(attribute_int, *whole);
      attribute.add_int32(attribute_type, is_int);
    } else if (const auto* real = std::get_if<float>(&value)) {
      attribute.add_float(attribute_float, *real);
      attribute.add_int32(attribute_type, is_float);
    } else {
      for (const std::int64_t each : std::get<Ints>(value)) attribute.add_int64(attribute_ints, each);
      attribute.add_int32(attribute_type, is_ints);
    }
  }
}

Value Writer::node(const std::string& op, const std::vector<Value>& inputs, const Attributes& attributes) {
  Value made = fmt::format("{}_{}", op, names_++);
  add_node(op, inputs, made, attributes);
  return made;
}

Value Writer::constant(Type type, const Ints& shape, std::string_view bytes) {
  check_size(graph_.size() + bytes.size());
  Value name = fmt::format("constant_{}", names_++);
  pbf_writer graph(graph_);
  pbf_writer tensor(graph, graph_initializer);
  for (const std::int64_t size : shape) tensor.add_int64(tensor_dims, size);
  tensor.add_int64(tensor_data_type, type);
  tensor.add_string(tensor_name, name);
  tensor.add_bytes(raw_data, bytes.data(), bytes.size());
  return name;
}

Value Writer::floats(std::span<const float> values) {
  return constant(float32, {dim(values.size())}, bytes_of(values));
}
Value Writer::scalar(float value) { return constant(float32, {}, bytes_of(std::span(&value, 1))); }
Value Writer::ints(const Ints& values) { return constant(int64, {dim(values.size())}, bytes_of(values)); }

Value Writer::reshape(const Value& value, Ints shape) {
  shape.insert(shape.begin(), 0);
  return node("Reshape", {value, ints(shape)});
}

Value Writer::columns(const Value& value, std::size_t first, std::size_t count) {
  return node("Slice", {value, ints({dim(first)}), ints({dim(first + count)}), ints({-1})});
}

std::string Writer::finish(const std::map<std::string, std::string>& metadata) const {
  check_size(graph_.size());
  std::string graph = graph_;
  pbf_writer(graph).add_string(graph_name, "policy");
  std::string file;
  pbf_writer model(file);
  model.add_int64(ir_version, 8);
  model.add_string(producer_name, "rollick");
  model.add_string(producer_version, ROLLICK_VERSION);
  model.add_message(model_graph, graph);
  {
    pbf_writer opset(model, opset_import);
    opset.add_string(opset_domain, "");
    opset.add_int64(opset_version, 17);
  }
  for (const auto& [key, text] : metadata) {
    pbf_writer entry(model, metadata_props);
    entry.add_string(pair_key, key);
    entry.add_string(pair_value, text);
  }
  return file;
}

}  // namespace rollick::onnx
