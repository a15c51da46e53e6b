#pragma once

#include "bindings/python.h"
#include "train/data.h"

namespace rollick {

/// `data` is a `rollick._data.Data` or a `rollick._data.Expert`.
std::shared_ptr<const DataSource> data_source_of(nb::object data);

/// Lets the engine read and write files of data.
void host_data();

}  // namespace rollick
