// Policy files in each precision, whole and spoilt.

#include <gtest/gtest.h>

#include "core/json.h"
#include "core/os/system.h"
#include "deploy/onnx/graphs.h"
#include "support/errors.h"
#include "support/policies.h"

namespace rollick {
namespace {

TEST(Precision, AFileGivesBackItsRoundedWeightsAndEachColumnHasItsOwnScale) {
  Random random;
  Policy policy = random_policy({.hidden = {128, 128}}, random, 40);
  const Parameter first = policy.network.parameters()[0];
  for (std::size_t row = 0; row < first.rows; ++row) policy.parameters[row * first.columns] *= 1000;
  const auto whole = static_cast<double>(serialize(policy).size());
  for (const auto& [precision, share, error] :
       {std::tuple{Precision::fp16, 0.53, 3e-4}, {Precision::int8, 0.3, 2e-3}}) {
    const Policy small = rounded(policy, precision);
    const std::string file = serialize(small);
    const Policy read = parse_policy(file, "file");
    EXPECT_LT(static_cast<double>(file.size()), share * whole);
    EXPECT_EQ(read.parameters, small.parameters);
    EXPECT_EQ(serialize(read), file);
    for (std::size_t i = 1; i < first.columns; ++i) EXPECT_NEAR(read.parameters[i], policy.parameters[i], error);
  }
  policy.parameters[0] = 1e6;
  EXPECT_TRUE(mentions(message_of<InputError>([&] { rounded(policy, Precision::fp16); }), "fp16 cannot hold"));
}

template <typename List>
auto& any_of(List& list, Random& random) {
  return list[static_cast<std::size_t>(random.below(static_cast<int>(list.size())))];
}

void list_nodes(Json& node, std::vector<Json*>& all) {
  all.push_back(&node);
  if (!node.is_structured()) return;
  for (Json& part : node) list_nodes(part, all);
}

/// A changed description under a right checksum, which only the loader's own checks can catch.
std::string redescribed(const std::string& file, Random& random) {
  static const Json odd =
      parse_json(R"([0, 1, 2, 3, -1, 0.5, 64, 4097, 16777216, 4294967296, 18446744073709551615, 1e39, null, true,
      "", "int8", "fp16", "box", "discrete", "dense", "add", "constant", "slice", "one_hot", "table", "embedding", "batch_norm", "code",
      "bag", "pool", "mean", "concat", "flatten", "attention", "grid", "entities", "gru", "max_pool", "relu", [], [0], [1, 1], {}])");
  Archive archive = Archive::parse(file, policy_format, "seed");
  Json json = parse_json(archive.text("policy"));
  for (int left = 1 + random.below(2); left > 0; --left) {
    std::vector<Json*> nodes;
    list_nodes(random.below(3) > 0 && json.is_object() ? json["network"] : json, nodes);
    Json& node = *any_of(nodes, random);
    if (node.is_number_unsigned() && random.below(2) == 0) {
      node = node.get<std::size_t>() + static_cast<std::size_t>(random.below(5)) - 2;
    } else if (node.is_structured() && !node.empty() && random.below(2) == 0) {
      node.erase(std::next(node.begin(), random.below(static_cast<int>(node.size()))));
    } else {
      node = Json(random.below(4) == 0 ? *any_of(nodes, random) : any_of(odd, random));
    }
  }
  archive.put_text("policy", to_text(json));
  return archive.serialize(policy_format);
}

std::vector<std::string> seed_files(Random& random) {
  std::vector<std::string> files;
  for (const char* run : {"run", "q-run", "alphazero-run", "muzero-run", "proof-run"})
    files.push_back(read_file(fmt::format(ROLLICK_FIXTURES "/{}-v1/policy.safetensors", run), 1 << 24));
  for (const std::string& kind : body_kinds) {
    Policy policy = random_policy(random_network(kind, random), random);
    if (kind == "dense")
      policy.layout = R"({"observation":{"space":"Tuple","items":[{"space":"Box","shape":[1,2]}]},
                          "actions":{"space":"MultiDiscrete","shape":[2],"start":[1,-1]}})";
    files.push_back(serialize(rounded(policy, static_cast<Precision>(random.below(3)))));
  }
  return files;
}

TEST(Fuzzing, ACutOrFlippedFileIsRefusedOrReadsTheSame) {
  Random random(1);
  for (const std::string& file : seed_files(random)) {
    for (int round = 0; round < 30; ++round) {
      std::string spoilt = file;
      if (round % 2 == 0) {
        spoilt.resize(static_cast<std::size_t>(random.below(static_cast<int>(file.size()))));
      } else {
        char& byte = any_of(spoilt, random);
        byte = static_cast<char>(byte ^ 1 << random.below(8));
      }
      try {
        EXPECT_EQ(serialize(parse_policy(spoilt, "spoilt")), serialize(parse_policy(file, "whole")));
      } catch (const InputError& error) {
        EXPECT_TRUE(mentions(error.what(), "spoilt"));
      }
    }
  }
}

// ROLLICK_FUZZ_ROUNDS makes it longer, and is its seed too.
TEST(Fuzzing, AMismatchedDescriptionIsRefusedOrRuns) {
  const int rounds = std::stoi(environment_variable("ROLLICK_FUZZ_ROUNDS").value_or("1000"));
  Random random(static_cast<std::uint64_t>(rounds));
  const std::vector<std::string> files = seed_files(random);
  int ran = 0;
  for (int round = 0; round < rounds; ++round) {
    const std::string file = redescribed(any_of(files, random), random);
    try {
      const Runner runner = runner_of(file);
      const Batcher batcher(runner, {.max_batch = 3});
      const Policy policy = parse_policy(file, "file");
      onnx::acting_graph(policy, "file", {});
      ActRequest request(runner, random);
      std::fill(request.observation.begin(), request.observation.end(), 1.0F);
      request.send_to(runner);
      ++ran;
    } catch (const Error& error) {
      ASSERT_EQ(std::string_view(error.what()).find('\n'), std::string_view::npos) << error.what();
    }
  }
  EXPECT_TRUE(ran > rounds / 50 && ran < rounds / 2) << ran;
}

}  // namespace
}  // namespace rollick
