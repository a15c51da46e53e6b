#include "report/curves.h"

#include <fmt/format.h>

#include <cmath>
#include <fstream>

#include "core/json.h"
#include "core/text.h"
#include "rollick/error.h"

namespace rollick {
namespace {

constexpr std::size_t max_curves = 64;

CurvePoint operator+(const CurvePoint& a, const CurvePoint& b) {
  return {a.step + b.step, a.seconds + b.seconds, a.value + b.value};
}

/// Returns false if the line is not a row.
bool add_row(const std::string& line, std::size_t max_points, Curves& curves) {
  const auto row = nlohmann::json::parse(line, nullptr, false);
  const auto has_count = [&row](const char* key) {
    return row.contains(key) && row[key].is_number() && row[key] >= 0 && row[key] <= 1e18;
  };
  if (!has_count("step") || !has_count("seconds")) return false;
  curves.steps = row["step"];
  curves.seconds = row["seconds"];
  for (const auto& [name, value] : row.items()) {
    if (!value.is_number() || name == "step" || name == "seconds") continue;
    if (curves.by_name.size() == max_curves && !curves.by_name.contains(name)) continue;
    curves.by_name.try_emplace(name, max_points)
        .first->second.add({static_cast<double>(curves.steps), curves.seconds, value});
  }
  return true;
}

}  // namespace

void Curve::add(const CurvePoint& point) {
  if (added_ == group_ * (max_points_ / 2 * 2)) {
    for (std::size_t i = 0; i < sums_.size() / 2; ++i) sums_[i] = sums_[2 * i] + sums_[2 * i + 1];
    sums_.resize(sums_.size() / 2);
    group_ *= 2;
  }
  if (added_++ % group_ == 0) sums_.emplace_back();
  sums_.back() = sums_.back() + point;
  last_ = point;
}

std::vector<CurvePoint> Curve::points() const {
  std::vector<CurvePoint> means;
  means.reserve(sums_.size());
  const auto count = static_cast<double>(group_);
  for (const auto& [step, seconds, value] : sums_) means.push_back({step / count, seconds / count, value / count});
  if (!means.empty()) means.back() = last_;
  return means;
}

Curves read_curves(const Path& path, std::size_t max_points) {
  Curves curves;
  if (!std::filesystem::exists(path)) return curves;
  std::ifstream file(path, std::ios::binary);
  for (std::string line; std::getline(file, line);) {
    if (!trimmed(line).empty() && !add_row(line, max_points, curves) && !file.eof()) ++curves.damaged_rows;
  }
  if (!file.eof()) throw InputError(fmt::format("cannot read {}", path.string()));
  return curves;
}

}  // namespace rollick
