#include "cuda/board_block.h"
#include "cuda/kernels.h"
#include "envs/acrobot.h"
#include "envs/cartpole.h"
#include "envs/grid/dynamics.h"
#include "envs/mountain_car.h"
#include "envs/pendulum.h"

namespace rollick::cuda {
namespace {

template <typename Body>
__global__ void for_each_element(Body body, std::size_t count) {
  const std::size_t index = std::size_t{blockIdx.x} * block_threads + threadIdx.x;
  if (index < count) body(index);
}

template <typename Body>
__global__ void for_each_board(Body body, std::size_t count) {
  __shared__ BoardBlock<Body> block;
  const std::size_t first = std::size_t{blockIdx.x} * block_threads;
  const auto rows = static_cast<unsigned>(count - first < block_threads ? count - first : block_threads);
  block.load(body, first, rows, threadIdx.x);
  __syncthreads();
  block.compute(rows, threadIdx.x);
  __syncthreads();
  block.store(body, first, rows, threadIdx.x);
}

template <typename Body>
void launch_body(const Body& body, std::size_t count, cudaStream_t stream) {
  const auto blocks = static_cast<unsigned>((count + block_threads - 1) / block_threads);
  if constexpr (requires { Body::result_width; }) {
    for_each_board<<<blocks, block_threads, 0, stream>>>(body, count);
  } else {
    for_each_element<<<blocks, block_threads, 0, stream>>>(body, count);
  }
}

template <typename... Envs>
detail::CudaLauncher launcher_among(const std::type_info& type) {
  detail::CudaLauncher found = nullptr;
  ((found = type == typeid(Envs) ? detail::launch_on_cuda<Envs> : found), ...);
  return found;
}

}  // namespace

detail::CudaLauncher launcher_for(const detail::DeviceEnv& env) {
  if (env.launcher != nullptr) return env.launcher;
  return launcher_among<CartPole, HiddenCartPole, Pendulum, Acrobot, MountainCar, ContinuousMountainCar, GridDynamics>(
      *env.type);
}

cudaError_t launch(const libtorch::Kernel& kernel, std::size_t count, cudaStream_t stream) {
  std::visit([&](const auto& body) { launch_body(body, count, stream); }, kernel);
  return cudaGetLastError();
}

}  // namespace rollick::cuda
