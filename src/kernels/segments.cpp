#include "kernels/segments.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/segments.cpp"
#include <hwy/foreach_target.h>

#include "kernels/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace rollick::kernels::HWY_NAMESPACE {

void embed_bags(const Items& items, ConstMatrixView table, Activation activation, MatrixView by_item) {
  for (std::size_t item = 0; item < by_item.rows; ++item) {
    const std::span bag = items.bag(item);
    for (std::size_t j = 0; j < by_item.columns; j += lanes) {
      Vector sum = zero();
      for (const std::uint32_t token : bag) sum += load(table[token] + j);
      store(activated(activation, sum), by_item[item] + j);
    }
  }
}

void embed_bags_backward(const Items& items, ConstMatrixView item_gradient, MatrixView table_gradient) {
  for (std::size_t item = 0; item < item_gradient.rows; ++item) {
    for (const std::uint32_t token : items.bag(item)) {
      for (std::size_t j = 0; j < item_gradient.columns; j += lanes)
        store(load(table_gradient[token] + j) + load(item_gradient[item] + j), table_gradient[token] + j);
    }
  }
}

void max_pool(const Items& items, ConstMatrixView by_item, MatrixView by_row) {
  for (std::size_t row = 0; row < items.rows; ++row) {
    const Range own = items.of_row(row);
    for (std::size_t j = 0; j < by_row.columns; j += lanes) {
      Vector largest = own.count > 0 ? load(by_item[own.first] + j) : zero();
      for (std::size_t item = own.first + 1; item < own.end(); ++item)
        largest = at_least(largest, load(by_item[item] + j));
      store(largest, by_row[row] + j);
    }
  }
}

void max_pool_backward(const Items& items, ConstMatrixView by_item, ConstMatrixView by_row,
                       ConstMatrixView row_gradient, MatrixView item_gradient) {
  for (std::size_t row = 0; row < items.rows; ++row) {
    const Range own = items.of_row(row);
    for (std::size_t j = 0; j < by_row.columns; j += lanes) {
      const Vector largest = load(by_row[row] + j);
      Vector left = load(row_gradient[row] + j);
      for (std::size_t item = own.first; item < own.end(); ++item) {
        const auto takes = load(by_item[item] + j) == largest;
        store(load(item_gradient[item] + j) + hn::IfThenElseZero(takes, left), item_gradient[item] + j);
        left = hn::IfThenZeroElse(takes, left);
      }
    }
  }
}

void score_items(const Items& items, ConstMatrixView by_item, ConstMatrixView by_row, MatrixView scores) {
  for (std::size_t row = 0; row < items.rows; ++row) {
    const Range own = items.of_row(row);
    for (std::size_t item = own.first; item < own.end(); ++item) {
      Vector sum = zero();
      for (std::size_t j = 0; j < by_row.columns; j += lanes)
        sum = hn::MulAdd(load(by_item[item] + j), load(by_row[row] + j), sum);
      scores[item][0] = sum_of(sum);
    }
  }
}

void score_items_backward(const Items& items, ConstMatrixView by_item, ConstMatrixView by_row,
                          ConstMatrixView score_gradient, MatrixView item_gradient, MatrixView row_gradient) {
  for (std::size_t row = 0; row < items.rows; ++row) {
    const Range own = items.of_row(row);
    for (std::size_t j = 0; j < by_row.columns; j += lanes) {
      const Vector of_row = load(by_row[row] + j);
      Vector sum = load(row_gradient[row] + j);
      for (std::size_t item = own.first; item < own.end(); ++item) {
        const Vector derivative = splat(score_gradient[item][0]);
        sum = hn::MulAdd(derivative, load(by_item[item] + j), sum);
        store(hn::MulAdd(derivative, of_row, load(item_gradient[item] + j)), item_gradient[item] + j);
      }
      store(sum, row_gradient[row] + j);
    }
  }
}

void weighted_pool(const Items& items, ConstMatrixView by_item, const float* weights, MatrixView by_row) {
  for (std::size_t row = 0; row < items.rows; ++row) {
    const Range own = items.of_row(row);
    for (std::size_t j = 0; j < by_row.columns; j += lanes) {
      Vector sum = zero();
      for (std::size_t item = own.first; item < own.end(); ++item)
        sum = hn::MulAdd(splat(weights[item]), load(by_item[item] + j), sum);
      store(sum, by_row[row] + j);
    }
  }
}

void weighted_pool_backward(const Items& items, const float* weights, ConstMatrixView row_gradient,
                            MatrixView item_gradient) {
  for (std::size_t row = 0; row < items.rows; ++row) {
    const Range own = items.of_row(row);
    for (std::size_t item = own.first; item < own.end(); ++item) {
      for (std::size_t j = 0; j < row_gradient.columns; j += lanes)
        add_first_lanes(splat(weights[item]) * load(row_gradient[row] + j), lanes, item_gradient[item] + j);
    }
  }
}

}  // namespace rollick::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rollick::kernels {

HWY_EXPORT(embed_bags);
HWY_EXPORT(embed_bags_backward);
HWY_EXPORT(max_pool);
HWY_EXPORT(max_pool_backward);
HWY_EXPORT(score_items);
HWY_EXPORT(score_items_backward);
HWY_EXPORT(weighted_pool);
HWY_EXPORT(weighted_pool_backward);

void embed_bags(const Items& items, ConstMatrixView table, Activation activation, MatrixView by_item) {
  HWY_DYNAMIC_DISPATCH(embed_bags)(items, table, activation, by_item);
}

void embed_bags_backward(const Items& items, ConstMatrixView item_gradient, MatrixView table_gradient) {
  HWY_DYNAMIC_DISPATCH(embed_bags_backward)(items, item_gradient, table_gradient);
}

void max_pool(const Items& items, ConstMatrixView by_item, MatrixView by_row) {
  HWY_DYNAMIC_DISPATCH(max_pool)(items, by_item, by_row);
}

void max_pool_backward(const Items& items, ConstMatrixView by_item, ConstMatrixView by_row,
                       ConstMatrixView row_gradient, MatrixView item_gradient) {
  HWY_DYNAMIC_DISPATCH(max_pool_backward)(items, by_item, by_row, row_gradient, item_gradient);
}

void score_items(const Items& items, ConstMatrixView by_item, ConstMatrixView by_row, MatrixView scores) {
  HWY_DYNAMIC_DISPATCH(score_items)(items, by_item, by_row, scores);
}

void score_items_backward(const Items& items, ConstMatrixView by_item, ConstMatrixView by_row,
                          ConstMatrixView score_gradient, MatrixView item_gradient, MatrixView row_gradient) {
  HWY_DYNAMIC_DISPATCH(score_items_backward)(items, by_item, by_row, score_gradient, item_gradient, row_gradient);
}

void weighted_pool(const Items& items, ConstMatrixView by_item, const float* weights, MatrixView by_row) {
  HWY_DYNAMIC_DISPATCH(weighted_pool)(items, by_item, weights, by_row);
}

void weighted_pool_backward(const Items& items, const float* weights, ConstMatrixView row_gradient,
                            MatrixView item_gradient) {
  HWY_DYNAMIC_DISPATCH(weighted_pool_backward)(items, weights, row_gradient, item_gradient);
}

}  // namespace rollick::kernels
#endif
