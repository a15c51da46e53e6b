#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/thread_pool.h"
#include "kernels/dot_products.h"
#include "nn/backend.h"
#include "nn/collective.h"

namespace rollick::native {

/// The precision of the products of the layers that take it. Nothing means fp32. A backend in int8 only acts.
using Products = std::optional<kernels::LowPrecision>;

/// Dense layers do, unless they are narrow or read the observation, whose numbers may be of unlike sizes. Outputs do
/// only in int8, where nothing is learnt from their last digits.
bool takes_low_precision(const NetworkSpec& spec, std::size_t index, kernels::LowPrecision precision);

/// The backend that runs on rollick's own kernels. Each thread takes whole shards.
std::unique_ptr<Backend> make_backend(const NetworkSpec& spec, std::span<const float> parameters, ThreadPool& threads,
                                      Collective& collective, Products products = {});

/// Forward passes through fixed parameters, which the result copies unless they are a table.
std::unique_ptr<Inference> make_inference(const NetworkSpec& spec, std::span<const float> parameters,
                                          const std::vector<std::string>& outputs, Products products = {});

/// An upper estimate of a backend's memory, with the copies that saving and evaluating it make.
double backend_bytes(const NetworkSpec& spec, std::size_t shards, std::size_t threads);

}  // namespace rollick::native
