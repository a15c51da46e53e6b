#pragma once

#include <cstddef>
#include <new>
#include <span>
#include <type_traits>
#include <vector>

namespace rollick {

inline constexpr std::size_t cache_line = 64;

/// Floats in the widest vector of any target. A *padded* row has room for a whole number of these.
inline constexpr std::size_t vector_floats = 16;

constexpr std::size_t round_up(std::size_t value, std::size_t unit) { return (value + unit - 1) / unit * unit; }
constexpr std::size_t padded(std::size_t floats) { return round_up(floats, vector_floats); }

/// Gives out whole cache lines, so that vectors load aligned and two threads' buffers never share a line.
template <typename T>
struct LineAllocator {
  using value_type = T;
  LineAllocator() = default;
  template <typename U>
  explicit LineAllocator(const LineAllocator<U>& /*other*/) {}
  T* allocate(std::size_t count) {
    return static_cast<T*>(::operator new(round_up(count * sizeof(T), cache_line), std::align_val_t(cache_line)));
  }
  void deallocate(T* data, std::size_t /*count*/) { ::operator delete(data, std::align_val_t(cache_line)); }
  bool operator==(const LineAllocator&) const = default;
};

template <typename T>
using Buffer = std::vector<T, LineAllocator<T>>;

/// Consecutive indices: rows, columns or envs.
struct Range {
  std::size_t first = 0;
  std::size_t count = 0;

  constexpr std::size_t end() const { return first + count; }

  /// Part `index` of `parts` near-equal parts.
  Range part(std::size_t index, std::size_t parts) const {
    const std::size_t begin = count * index / parts;
    return {first + begin, count * (index + 1) / parts - begin};
  }
};

/// A row-major matrix in someone else's memory.
template <typename T>
struct View {
  T* data = nullptr;
  std::size_t rows = 0;
  std::size_t columns = 0;
  std::size_t stride = 0;  ///< Elements from one row to the next.

  constexpr bool empty() const { return rows == 0 || columns == 0; }
  constexpr T* operator[](std::size_t row) const { return data + row * stride; }
  std::span<T> row(std::size_t index) const { return {(*this)[index], columns}; }
  View row_range(Range range) const { return {(*this)[range.first], range.count, columns, stride}; }
  View column_range(Range range) const { return {data + range.first, rows, range.count, stride}; }
  View top(std::size_t count) const { return {data, count, columns, stride}; }
  View left(std::size_t count) const { return {data, rows, count, stride}; }
  constexpr operator View<const T>() const { return {data, rows, columns, stride}; }
};

using MatrixView = View<float>;
using ConstMatrixView = View<const float>;

/// An owned matrix of zeros. One vector of slack follows it, so a kernel may read a whole vector at any element.
class Matrix {
 public:
  enum class Rows { padded, tight };

  Matrix() = default;
  Matrix(std::size_t rows, std::size_t columns, Rows layout = Rows::padded)
      : rows_(rows),
        columns_(columns),
        stride_(layout == Rows::padded ? padded(columns) : columns),
        values_(rows * stride_ + vector_floats) {}

  std::size_t rows() const { return rows_; }
  std::size_t columns() const { return columns_; }
  float* operator[](std::size_t row) { return values_.data() + row * stride_; }
  const float* operator[](std::size_t row) const { return values_.data() + row * stride_; }
  MatrixView view() { return {values_.data(), rows_, columns_, stride_}; }
  ConstMatrixView view() const { return {values_.data(), rows_, columns_, stride_}; }
  operator MatrixView() { return view(); }
  operator ConstMatrixView() const { return view(); }

 private:
  std::size_t rows_ = 0;
  std::size_t columns_ = 0;
  std::size_t stride_ = 0;
  Buffer<float> values_;
};

}  // namespace rollick
