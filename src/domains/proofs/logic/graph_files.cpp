#include "domains/proofs/logic/graph_files.h"

#include <fmt/format.h>

#include <algorithm>
#include <functional>

#include "core/os/files.h"
#include "core/os/system.h"
#include "core/text.h"

namespace rollick::logic {
namespace {

const std::array<std::vector<std::string>, 3> split_words{
    {{"train", "training"}, {"valid", "validation", "val", "dev"}, {"test", "testing"}}};

bool has_ending_of_facts(const std::string& file) {
  const std::string ending = lower_case(Path(file).extension().string()) + " ";
  return std::string_view(".txt .tsv .csv .tab .nt .nq .triples .facts .pl .del ").find(ending) != std::string::npos;
}

/// In lower case, and less its endings: an editor may have saved train.tsv as train.tsv.txt.
std::string stem_of_split(const std::string& file) {
  const std::string stem = Path(file).stem().string();
  return stem != file && has_ending_of_facts(stem) ? stem_of_split(stem) : lower_case(stem);
}

/// The names of a folder's files of train, valid and test facts. The last two may be empty.
class SplitFinder {
 public:
  SplitFinder(const std::string& folder, bool infers) : folder_(folder) {
    std::error_code ignored;
    for (const auto& entry : std::filesystem::directory_iterator(folder, ignored)) {
      const std::string file = entry.path().filename().string();
      if (!entry.is_directory(ignored) && !file.starts_with('.')) files_.push_back(file);
    }
    std::ranges::sort(files_);
    for (std::size_t split = 0; split < 3; ++split) {
      if (std::ranges::count(files_, usual_name(split)) > 0) {
        chosen[split] = usual_name(split);
      } else if (infers) {
        chosen[split] = under_another_name(split);
      }
      if (chosen[0].empty())
        throw InputError(fmt::format("there is no {}, and no other file of training facts beside it",
                                     (Path(folder) / usual_name(0)).string()));
    }
  }

  /// Unless the folder has only the usual names.
  void say_what_is_read() const {
    std::vector<std::string> read;
    bool is_usual = true;
    for (std::size_t split = 0; split < 3; ++split) {
      if (chosen[split].empty()) continue;
      read.push_back(fmt::format("{} as {}", chosen[split], split_words[split][0]));
      is_usual = is_usual && chosen[split] == usual_name(split);
    }
    std::vector<std::string> unread;
    std::ranges::copy_if(files_, std::back_inserter(unread), [this](const std::string& file) {
      const auto has = [name = lower_case(file)](const char* word) { return name.find(word) != std::string::npos; };
      const bool may_be_facts = (has(".") && has_ending_of_facts(file)) || has("val") || has("dev") || has("test");
      return may_be_facts && !has("rule") && !has("mined") && !has("readme") && std::ranges::count(chosen, file) == 0;
    });
    if (is_usual && unread.empty()) return;
    constexpr std::size_t listed = 6;
    if (const std::size_t count = unread.size(); count > listed) {
      unread.resize(listed);
      unread.back() = fmt::format("and {} more", count - listed + 1);
    }
    notice(fmt::format("{}: read {}{}", folder_, joined(read, ", "),
                       unread.empty() ? "" : "; not read as facts: " + joined(unread, ", ")));
  }

  std::array<std::string, 3> chosen;

 private:
  static std::string usual_name(std::size_t split) { return split_words[split][0] + ".txt"; }

  std::string only_file(std::size_t split, const std::function<bool(const std::string& stem)>& fits) const {
    std::vector<std::string> found;
    std::ranges::copy_if(files_, std::back_inserter(found), [&fits](const std::string& file) {
      return has_ending_of_facts(file) && fits(stem_of_split(file));
    });
    if (found.size() > 1)
      throw InputError(fmt::format("{}: any of {} may be the {} facts; name the right one {}", folder_,
                                   joined(found, ", "), split_words[split][0], usual_name(split)));
    return found.empty() ? "" : found[0];
  }

  /// Such as dev.tsv; or kg_dev.tsv, beside kg_train.tsv.
  std::string under_another_name(std::size_t split) const {
    const std::vector<std::string>& words = split_words[split];
    std::string file =
        only_file(split, [&words](const std::string& stem) { return std::ranges::count(words, stem) > 0; });
    if (!file.empty()) return file;
    if (split == 0)
      return only_file(0, [](const std::string& stem) { return stem.find("train") != std::string::npos; });
    const std::string train = stem_of_split(chosen[0]);
    const std::string& train_word = split_words[0][train.find("training") != std::string::npos ? 1 : 0];
    return only_file(split, [&](const std::string& stem) {
      return std::ranges::any_of(words, [&](const std::string& word) {
        return stem == std::string(train).replace(train.find(train_word), train_word.size(), word);
      });
    });
  }

  std::string folder_;
  std::vector<std::string> files_;
};

}  // namespace

Source read_source(const std::string& path) {
  constexpr double largest = 2e9;  // The index counts in 32 bits.
  return {path, read_file(path, static_cast<std::uint64_t>(std::min(largest, usable_memory() / 8)))};
}

GraphTexts read_graph_files(const std::string& graph, const GraphLayout& layout, std::uint64_t split_seed,
                            bool with_rules) {
  const auto path_of = [&graph](const std::string& file) { return (Path(graph) / file).string(); };
  if (graph == demo_graph) {
    const auto part = [&](const char* file) { return Source{path_of(file), std::string(embedded_demo().at(file))}; };
    return {part("train.txt"), part("valid.txt"), part("test.txt"), with_rules ? part("rules.txt") : Source{}};
  }
  std::error_code ignored;
  if (!std::filesystem::exists(graph, ignored))
    throw InputError(fmt::format("there is no graph {}; expected a folder with train.txt, a file of triples, or {}",
                                 graph, demo_graph));
  if (!std::filesystem::is_directory(graph, ignored))
    return {.train = read_source(graph), .split_seed = split_seed, .layout = layout};
  const SplitFinder splits(graph, layout.infers);
  splits.say_what_is_read();
  const auto part = [&](const std::string& file) { return file.empty() ? Source{} : read_source(path_of(file)); };
  const bool has_rules = with_rules && std::filesystem::exists(path_of("rules.txt"), ignored);
  return {.train = part(splits.chosen[0]),
          .valid = part(splits.chosen[1]),
          .test = part(splits.chosen[2]),
          .rules = part(has_rules ? "rules.txt" : ""),
          .layout = layout};
}

}  // namespace rollick::logic
