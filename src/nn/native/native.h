#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "core/thread_pool.h"
#include "nn/backend.h"
#include "nn/collective.h"

namespace rollick::native {

/// The backend that runs on rollick's own kernels. Each thread takes whole shards.
std::unique_ptr<Backend> make_backend(const NetworkSpec& spec, std::span<const float> parameters, ThreadPool& threads,
                                      Collective& collective);

/// Forward passes through fixed parameters, which the result copies unless they are a table.
std::unique_ptr<Inference> make_inference(const NetworkSpec& spec, std::span<const float> parameters,
                                          const std::vector<std::string>& outputs);

/// An upper estimate of a backend's memory, with the copies that saving and evaluating it make.
double backend_bytes(const NetworkSpec& spec, std::size_t shards, std::size_t threads);

}  // namespace rollick::native
