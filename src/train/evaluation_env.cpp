#include "train/evaluation_env.h"

#include <fmt/format.h>

#include "core/text.h"
#include "envs/python_env.h"
#include "envs/registry.h"

namespace rollick {
namespace {

EnvChoice evaluation_choice(const Setup& setup, const std::string& name, const std::shared_ptr<EnvBuilder>& builder) {
  if (builder) return {name, builder};
  if (name.empty()) {
    std::shared_ptr<EnvBuilder> twin = setup.env().builder().another();
    return twin ? EnvChoice{setup.run().env, std::move(twin)} : choose_env(setup.run().env);
  }
  if (is_python_object(name))
    throw InputError(
        fmt::format("eval.env, {}, was an object in a Python program, so pass it again as eval_env=", in_quotes(name)));
  return choose_env(name);
}

void check_roles_fit(const EnvSource& trained, const EnvSource& other) {
  if (trained.roles().size() != other.roles().size()) throw InputError("eval.env has other roles than the env");
  for (std::size_t i = 0; i < trained.roles().size(); ++i) {
    const EnvInfo own = trained.roles()[i].info();
    const EnvInfo wanted = other.roles()[i].info();
    Policy{.spaces = own.spec, .layout = own.layout}.check_fits(wanted.spec, wanted.layout, "eval.env", "the policy");
    if (own.has_masks != wanted.has_masks || own.item_tokens != wanted.item_tokens)
      throw InputError("the env and eval.env do not offer their legal actions in the same way");
  }
}

}  // namespace

std::unique_ptr<ConfiguredEnv> open_evaluation_env(const Setup& setup, EvalOptions& eval,
                                                   const std::shared_ptr<EnvBuilder>& builder) {
  if (eval.env.empty() && eval.env_options.empty()) return nullptr;
  if (setup.env().game() != nullptr || setup.env().is_absent())
    throw InputError("eval.env and eval.env_options need a run in an env, and not in a game or on data alone");
  if (!builder && !eval.env.empty()) eval.env = full_env_name(eval.env);
  const EnvChoice choice = evaluation_choice(setup, eval.env, builder);
  // The same env keeps all its options. Another Python env keeps all but the arguments of its constructor.
  const bool is_same = choice.name == setup.run().env && !builder;
  const bool are_python =
      setup.env().info().in_python && (is_python_name(choice.name) || is_python_object(choice.name));
  const Options& options = setup.task_options();
  const auto is_kept = [&](const std::string& name) {
    return name.starts_with("env.") && options.named(name).origin != Origin::built_in &&
           (is_same || (are_python && !name.starts_with("env.kwargs.")));
  };
  std::vector<Setting> settings = parse_toml(options.to_toml(is_kept), "the env's options");
  for (const std::string& text : eval.env_options)
    settings.push_back(parse_assignment(text.starts_with("env.") ? text : "env." + text));
  auto env = std::make_unique<ConfiguredEnv>(choice, settings);
  check_roles_fit(setup.env(), env->source());
  return env;
}

}  // namespace rollick
