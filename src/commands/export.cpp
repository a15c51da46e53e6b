#include "commands/export.h"

#include <fmt/format.h>

#include "commands/calibration.h"
#include "core/json.h"
#include "core/os/system.h"
#include "core/text.h"
#include "deploy/onnx/graphs.h"
#include "train/run_folder.h"

namespace rollick {
namespace {

std::string format_of(const ExportRequest& request) {
  if (request.format.empty()) return request.out.extension() == ".onnx" ? "onnx" : "rollick";
  if (request.format == "onnx" || request.format == "rollick") return request.format;
  throw InputError(fmt::format("unknown format {}; expected onnx or rollick", in_quotes(request.format)));
}

void check_destination(const Path& out, const StoredPolicy& stored) {
  std::error_code error;
  if (!out.has_filename() || std::filesystem::is_directory(out, error))
    throw InputError(fmt::format("{} is a folder, but export writes a file", out.string()));
  if (std::filesystem::equivalent(out, stored.source, error) || RunFiles::owns(out))
    throw InputError(fmt::format("export would replace {}; choose another --out", out.string()));
  if (std::filesystem::exists(out, error) && !std::filesystem::is_regular_file(out, error))
    throw InputError(fmt::format("{} is not a plain file, so export will not replace it", out.string()));
}

/// Null if the policy's own env cannot be opened, and the user asked for no other.
std::unique_ptr<Setup> setup_if_available(const StoredPolicy& stored, const ExportRequest& request) {
  try {
    return stored.setup(request.env, request.given);
  } catch (const InputError& error) {
    if (request.env || !request.given.empty() || stored.policy.network.item_tokens() > 0) throw;
    notice(fmt::format("random observations stand in for the env's, since {}", error.what()));
    return nullptr;
  }
}

void write_exported(const Path& path, const std::string& bytes) {
  if (path.has_parent_path()) make_folder(path.parent_path());
  write_chosen_file(path, bytes);
}

}  // namespace

std::string Exported::json() const {
  Json paths = Json::array();
  std::size_t bytes = 0;
  for (const File& file : files) {
    paths.push_back(file.path.string());
    bytes += file.bytes;
  }
  return to_text({{"files", paths},
                  {"format", format},
                  {"precision", name_of(precision)},
                  {"bytes", bytes},
                  {"original_bytes", original_bytes},
                  {"agreement", or_null(agreement)},
                  {"states", states},
                  {"visited", visited}});
}

Exported export_policy(const StoredPolicy& stored, const ExportRequest& request) {
  const Policy& original = stored.policy;
  original.require_one_role(stored.source);
  Exported result{format_of(request),
                  request.precision.empty() ? original.precision : precision_named(request.precision)};
  const bool to_onnx = result.format == "onnx";
  if (to_onnx) onnx::check_exportable(original, stored.source);
  std::vector<Path> paths{request.out};
  if (to_onnx && original.model) paths.push_back(Path(request.out).replace_extension(".dynamics.onnx"));
  for (const Path& path : paths) check_destination(path, stored);
  const Policy policy = rounded(original, result.precision);

  const bool rounds = result.precision != Precision::fp32;
  const std::unique_ptr<Setup> setup =
      rounds || request.env || !request.given.empty() ? setup_if_available(stored, request) : nullptr;
  const EnvSource* env = setup ? &setup->env() : nullptr;
  const bool calibrates = to_onnx && result.precision == Precision::int8;
  const CalibrationSet samples = calibrates ? calibration_set(original, env, 1) : CalibrationSet();
  const ActivationSteps steps =
      calibrates ? calibrate(onnx::acting_network(policy), samples.inputs) : ActivationSteps();
  if (rounds) {
    const CalibrationSet compared = calibration_set(original, env, 0);
    result.agreement = agreement(policy_outputs(onnx::acting_network(original), compared),
                                 policy_outputs(onnx::acting_network(policy), compared, steps), original, compared);
    result.states = compared.inputs.rows();
    result.visited = env != nullptr;
  }

  std::vector contents{to_onnx ? onnx::acting_graph(policy, stored.source, steps) : serialize(policy)};
  if (to_onnx && policy.model) contents.push_back(onnx::dynamics_graph(policy, *policy.model, samples));
  result.original_bytes = serialize(original).size();
  for (std::size_t i = 0; i < paths.size(); ++i) {
    write_exported(paths[i], contents[i]);
    result.files.push_back({paths[i], contents[i].size()});
  }
  return result;
}

}  // namespace rollick
