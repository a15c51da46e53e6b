#include "search/timed_search.h"

#include <algorithm>
#include <mutex>
#include <thread>

#include "core/os/system.h"
#include "core/work_limit.h"

namespace rollick {
namespace {

class TimedSearch {
 public:
  TimedSearch(Tree& tree, std::span<Model* const> models, const SearchOptions& options, ThreadPool& threads)
      : tree_(tree), models_(models), options_(options), threads_(threads) {}

  void run() {
    tree_.simulate_more(0);
    while (tree_.advance(*models_[0])) models_[0]->evaluate();
    if (options_.rule != "gumbel") return run_round(options_.simulations);
    // Sequential halving must know its budget, so short rounds measure the rate first. Each builds on the last.
    const double limit = options_.seconds;
    for (double count = 32; done_ < options_.simulations;) {
      run_round(std::min(static_cast<std::size_t>(count), options_.simulations - done_));
      const double now = watch_.seconds();
      if (now > 0.7 * limit || tree_.nodes()[0].status == Node::Status::solved) return;
      count = std::max(2.0, static_cast<double>(done_) / now * (now < limit / 20 ? limit / 10 : 0.9 * (limit - now)));
    }
  }

 private:
  void run_round(std::size_t simulations) {
    tree_.simulate_more(simulations);
    threads_.for_each(models_.size(), [this](std::size_t index, std::size_t) { work(index); });
    done_ += tree_.simulations();
  }

  /// A turn at the tree is shorter than a sleep and a wake.
  std::unique_lock<std::mutex> take_turn() {
    while (!mutex_.try_lock()) std::this_thread::yield();
    return {mutex_, std::adopt_lock};
  }

  /// Thread n only helps while n others can take their turns in the time that it evaluates. Otherwise it would slow
  /// them, by moving the tree from one core's cache to another's, so it leaves.
  void work(std::size_t thread) {
    constexpr std::size_t most_in_a_turn = 256;
    constexpr int full_credit = 500;  // Turns are counted, since one pause would outweigh many in a sum of times.
    Model& model = *models_[thread];
    LeafBatch batch(options_.leaves, model.state_size(), model.players());
    try {
      for (int credit = full_credit;;) {
        stop_if_asked();
        const bool helps = credit > 0;
        std::unique_lock turn = take_turn();
        const double began = watch_.seconds();
        const bool has_leaves = tree_.advance(model, batch, helps ? most_in_a_turn : 0);
        const double now = watch_.seconds();
        if (now >= options_.seconds) tree_.stop();
        if (!has_leaves && !(helps && tree_.wants_more())) return;
        turn.unlock();
        model.evaluate();
        const bool paid = watch_.seconds() - now >= static_cast<double>(thread) * (now - began);
        credit = paid ? std::min(credit + 1, full_credit) : credit - 1;
      }
    } catch (...) {
      const std::unique_lock turn = take_turn();
      tree_.stop();
      throw;
    }
  }

  Tree& tree_;
  std::span<Model* const> models_;
  const SearchOptions& options_;
  ThreadPool& threads_;
  Stopwatch watch_;
  std::mutex mutex_;
  std::size_t done_ = 0;
};

}  // namespace

void search_in_time(Tree& tree, std::span<Model* const> models, const SearchOptions& options, ThreadPool& threads) {
  TimedSearch(tree, models, options, threads).run();
}

}  // namespace rollick
