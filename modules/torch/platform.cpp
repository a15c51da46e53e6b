#include "platform.h"

#include <ATen/Parallel.h>
#include <ATen/ops/empty.h>

#include <mutex>

#include "rollick/error.h"

namespace rollick::libtorch {
namespace {

std::mutex threads_mutex;
int thread_owners = 0;
int earlier_threads = 1;

}  // namespace

void Queue::run(const Work& work) { work(); }

void Queue::copy(const Tensor& to, const Tensor& from) {
  run([&] { to.copy_(from); });
}

Tensor Platform::staging(at::IntArrayRef sizes, at::ScalarType type) const { return at::empty(sizes, type); }

void Platform::launch(const Kernel& kernel, std::size_t count) const {
  std::visit(
      [count](const auto& body) {
        for (std::size_t i = 0; i < count; ++i) body(i);
      },
      kernel);
}

bool is_out_of_memory(const std::exception& error) {
  const std::string_view text = error.what();  // Only CUDA's allocator throws a type of its own.
  return dynamic_cast<const c10::OutOfMemoryError*>(&error) != nullptr ||
         text.find("MPS backend out of memory") != std::string_view::npos ||
         text.find("can't allocate memory") != std::string_view::npos;
}

void guarded(const Work& work) {
  try {
    SingleThreadScope::enter();
    work();
  } catch (const c10::Error& error) {
    const std::string text = error.what_without_backtrace();
    throw Error((is_out_of_memory(error)
                     ? "the device is out of memory; make the network or the rollout smaller. LibTorch says: "
                     : "LibTorch failed: ") +
                text.substr(0, text.find('\n')));
  }
}

SingleThreadScope::SingleThreadScope() {
  const std::lock_guard lock(threads_mutex);
  if (thread_owners++ == 0) earlier_threads = at::get_num_threads();
}

SingleThreadScope::~SingleThreadScope() {
  const std::lock_guard lock(threads_mutex);
  if (--thread_owners == 0) at::set_num_threads(earlier_threads);
}

void SingleThreadScope::enter() {
  if (at::get_num_threads() == 1) return;
  const std::lock_guard lock(threads_mutex);
  at::set_num_threads(1);
}

}  // namespace rollick::libtorch
