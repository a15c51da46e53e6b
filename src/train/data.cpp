#include "train/data.h"

#include <utility>

#include "envs/python_env.h"

namespace rollick {
namespace {

DataHost registered_data_host;

}  // namespace

void set_data_host(DataHost host) { registered_data_host = std::move(host); }

const DataHost& data_host(const std::string& what) {
  python_host(what);  // The package sets both.
  return registered_data_host;
}

}  // namespace rollick
