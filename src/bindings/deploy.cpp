// The runner, the batcher and the cache.

#include <array>
#include <optional>

#include "bindings/python.h"
#include "deploy/runner_access.h"

namespace rollick {
namespace {

/// A contiguous vector of one of these formats, without nanobind's conversion, which takes longer than a small network.
template <typename T>
class BufferView {
 public:
  BufferView(nb::handle array, std::string_view formats) {
    if (array.is_none()) return;
    acquired_ = PyObject_GetBuffer(array.ptr(), &buffer_,
                                   PyBUF_FORMAT | PyBUF_ND | (std::is_const_v<T> ? 0 : PyBUF_WRITABLE)) == 0;
    if (!acquired_) PyErr_Clear();
    fits_ = acquired_ && buffer_.ndim == 1 && std::string_view(buffer_.format).size() == 1 &&
            formats.find(buffer_.format[0]) != std::string_view::npos &&
            reinterpret_cast<std::uintptr_t>(buffer_.buf) % alignof(T) == 0;
  }
  BufferView(const BufferView&) = delete;
  BufferView& operator=(const BufferView&) = delete;
  ~BufferView() {
    if (acquired_) PyBuffer_Release(&buffer_);
  }

  bool fits() const { return fits_; }  ///< None fits, as an empty array.
  std::span<T> numbers() const {
    return {static_cast<T*>(buffer_.buf), static_cast<std::size_t>(buffer_.len) / sizeof(T)};
  }

 private:
  Py_buffer buffer_{};
  bool acquired_ = false;
  bool fits_ = true;
};

/// With no `action` to write to, a discrete action is returned. Returns None, with no work done, if an array needs
/// converting.
template <typename Server>
nb::object act_on_arrays(const Server& server, nb::handle observation, nb::handle mask, nb::handle state,
                         nb::handle action, nb::handle bytes) {
  const BufferView<const std::uint8_t> observed_bytes(bytes, "B");
  const BufferView<const float> input(observation, "f");
  const BufferView<const std::uint8_t> legal(mask, "?B");
  const BufferView<float> recurrent(state, "f");
  const BufferView<float> out(action, "f");
  if (!observed_bytes.fits() || !input.fits() || !legal.fits() || !recurrent.fits() || !out.fits()) return nb::none();
  std::array<float, 1> choice{};
  {
    const nb::gil_scoped_release unlocked;
    server.act_on_bytes(observed_bytes.numbers(), input.numbers(), action.is_none() ? choice : out.numbers(),
                        legal.numbers(), recurrent.numbers());
  }
  return action.is_none() ? nb::int_(static_cast<std::int64_t>(choice[0])) : nb::borrow(action);
}

nb::object as_tuple(const Latency& latency) {
  return nb::make_tuple(latency.calls, latency.mean, latency.p50, latency.p95, latency.p99);
}

}  // namespace

void bind_deploy(nb::module_& module) {
  using Unlocked = nb::call_guard<nb::gil_scoped_release>;
  const auto optional = [] { return nb::arg().none(); };
  nb::class_<Runner>(module, "Runner")
      .def(
          "__init__",
          [](Runner* self, const nb::object& policy, int threads, std::optional<std::uint64_t> seed) {
            const RunnerOptions options{threads, seed};
            if (!nb::isinstance<nb::bytes>(policy))
              return static_cast<void>(new (self) Runner(nb::cast<Path>(policy), options));
            new (self)
                Runner(Runner::from_bytes(std::as_bytes(std::span(view_of(nb::borrow<nb::bytes>(policy)))), options));
          },
          nb::arg(), nb::arg(), optional())
      .def("act", act_on_arrays<Runner>, optional(), optional(), optional(), optional(), optional())
      .def("warm_up", &Runner::warm_up, Unlocked())
      .def("latency", [](const Runner& self) { return as_tuple(self.latency()); })
      .def("reset_latency", &Runner::reset_latency)
      .def_prop_ro("state_size", &Runner::state_size)
      .def_prop_ro("masked", &Runner::needs_mask)
      .def_prop_ro("bytes", &Runner::bytes)
      .def_prop_ro("layout", [](const Runner& self) { return RunnerAccess::served(self).layout; })
      .def_prop_ro("flat", [](const Runner& self) { return to_python(RunnerAccess::served(self).spaces); });
  nb::class_<Batcher>(module, "Batcher")
      .def("__init__",
           [](Batcher* self, const Runner& runner, double target, int most) {
             new (self) Batcher(runner, {target, most});
           })
      .def("act", act_on_arrays<Batcher>, optional(), optional(), optional(), optional(), optional())
      .def("statistics", [](const Batcher& self) {
        const BatcherStatistics all = self.statistics();
        return nb::make_tuple(as_tuple(all.latency), all.batches, all.limit);
      });
  nb::class_<PolicyCache>(module, "PolicyCache")
      .def("__init__",
           [](PolicyCache* self, std::size_t bytes, int threads) { new (self) PolicyCache(bytes, {threads}); })
      .def("get", &PolicyCache::get, Unlocked())
      .def("statistics", [](const PolicyCache& self) {
        const CacheStatistics all = self.statistics();
        return nb::make_tuple(all.hits, all.misses, all.evictions, all.policies, all.bytes, all.hit_rate());
      });
}

}  // namespace rollick
