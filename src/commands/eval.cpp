#include "commands/eval.h"

#include "core/os/system.h"
#include "evaluate/episodes.h"

namespace rollick {

Evaluation evaluate(const EvaluateOptions& options) { return evaluate(StoredPolicy::read_any(options.run), {options}); }

Evaluation evaluate(const StoredPolicy& stored, const EvaluateRequest& request) {
  if (request.options.stochastic) stored.policy.require_probabilities();
  return evaluate_in(*stored.setup(request.env, request.given), &stored.policy, request);
}

Evaluation evaluate_in(Setup& setup, const Policy* policy, const EvaluateRequest& request) {
  const EvaluateOptions& options = request.options;
  const std::int64_t episodes = read_count("episodes", std::to_string(options.episodes), {1, 1e7});
  setup.apply({{"run.seed", {std::to_string(options.seed)}, false, {}},
               {"run.threads", {std::to_string(options.threads)}, false, {}},
               {"run.device", {options.device}, false, {}}},
              Origin::user);

  if (setup.env().game() != nullptr) {
    if (options.stochastic || request.rendering.wanted())
      throw InputError("in a game, eval neither samples nor draws; 'rollick play' shows the board");
    if (request.describe_game) request.describe_game(setup.eval());
  }
  std::unique_ptr<Renderer> renderer;
  if (request.rendering.wanted())
    renderer = setup.env().own_renderer(request.rendering.render ? Path() : request.rendering.record);
  if (request.rendering.wanted() && !renderer)
    renderer = python_host("drawing an env").renderer_for(setup.env(), request.rendering);
  ThreadPool threads(options.threads > 0 ? setup.threads() : usable_cores());
  EpisodePlan plan = setup.episode_plan(static_cast<std::size_t>(episodes), static_cast<std::uint64_t>(options.seed),
                                        Purpose::test_envs);
  plan.stochastic = options.stochastic;
  plan.renderer = renderer.get();
  plan.seeds = request.seeds;
  std::optional<Policy> moved;
  const Device* device = policy != nullptr ? &setup.place_playing(*policy, threads.size()) : nullptr;
  if (policy != nullptr && device != policy->device) {
    moved.emplace(*policy).device = device;
    for (Policy& role : moved->other_roles) role.device = device;
  }
  Evaluation evaluation = policy != nullptr ? setup.play(moved ? *moved : *policy, setup.env(), plan, threads)
                                            : play_episodes(request.function, setup.env(), plan);
  if (renderer) renderer->finish();
  return evaluation;
}

}  // namespace rollick
