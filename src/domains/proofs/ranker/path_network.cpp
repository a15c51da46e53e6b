#include "domains/proofs/ranker/path_network.h"

#include <cmath>
#include <numeric>

#include "kernels/layer_norm.h"
#include "kernels/matmul.h"
#include "kernels/messages.h"

namespace rollick::ranker {
namespace {

using kernels::add_row_products;
using kernels::add_rows;
using kernels::dot_rows;

/// Logarithms of counts and probabilities are scaled to about the size of the other inputs.
constexpr float log_scale = 0.25F;

void add_column_sums(ConstMatrixView matrix, std::span<const std::uint32_t> in_order, const Indices& zeros,
                     std::vector<float>& ones, MatrixView sums) {
  ones.assign(matrix.rows, 1);
  add_rows({matrix, in_order}, ones.data(), {sums, std::span(zeros).first(matrix.rows)});
}

/// Keeps the gradient only where a ReLU's output is positive.
void pass_relu(ConstMatrixView outputs, MatrixView gradient) {
  for (std::size_t i = 0; i < outputs.rows * outputs.columns; i += vector_floats) {
    std::array<float, vector_floats> passed{};
    for (std::size_t j = 0; j < vector_floats; ++j) {
      const float value = gradient.data[i + j];
      passed[j] = outputs.data[i + j] > 0 ? value : 0;
    }
    std::ranges::copy(passed, gradient.data + i);
  }
}

}  // namespace

Weights::Weights(const Shape& shape, std::span<const float> flat) : layout(shape), values(flat.begin(), flat.end()) {
  transposes.assign(layout.stages.size(), Matrix(shape.width, layout.stages[0].update.rows));
  transposes.emplace_back(shape.width, shape.width);
  transpose();
}

void Weights::transpose() {
  for (std::size_t i = 0; i < transposes.size(); ++i) {
    const MatrixView matrix = (i < layout.stages.size() ? layout.stages[i].update : layout.hidden).in(values.data());
    for (std::size_t row = 0; row < matrix.rows; ++row) {
      for (std::size_t column = 0; column < matrix.columns; ++column) transposes[i][column][row] = matrix[row][column];
    }
  }
}

MatrixView PathNetwork::Scratch::resize(std::size_t rows, std::size_t columns) {
  if (values_.size() < rows * columns + vector_floats) values_.resize(2 * rows * columns + vector_floats);
  return view = {values_.data(), rows, columns, columns};
}

MatrixView PathNetwork::Scratch::zeros(std::size_t rows, std::size_t columns) {
  std::fill_n(resize(rows, columns).data, rows * columns, 0);
  return view;
}

PathNetwork::PathNetwork(const Weights& weights, const logic::LinkIndex& index, const WalkLimits& limits)
    : weights_(weights),
      layout_(weights.layout),
      width_(layout_.shape.width),
      walk_(index, layout_.shape.length, limits),
      activations_(layout_.stages.size()),
      in_order_(std::max({limits.step_facts, limits.beam, limits.candidates}) + 1),
      zeros_(in_order_.size()) {
  std::iota(in_order_.begin(), in_order_.end(), 0);
}

std::span<const std::uint32_t> PathNetwork::in_order(std::size_t count) { return std::span(in_order_).first(count); }

void PathNetwork::choose_moves(std::size_t step) {
  const Layout::Stage& stage = layout_.stages[step];
  Step::Moves& moves = walk_.list_moves(step);
  float* logits = moves.probabilities.data();
  dot_rows({activations_[step - 1].states.view, moves.from}, {weights_of(stage.keys), moves.links}, logits);
  const float* sizes = weights_of(stage.sizes).data;
  for (std::size_t i = 0; i < moves.from.size(); ++i)
    logits[i] = std::clamp(logits[i] + sizes[moves.links[i]] * moves.log_sizes[i], -60.0F, 60.0F);
  kernels::exponentiate(moves.probabilities);
  for (std::size_t place = 0; place + 1 < moves.starts.size(); ++place) {
    const std::span own(logits + moves.starts[place], logits + moves.starts[place + 1]);
    const float scale = 1 / std::reduce(own.begin(), own.end());
    for (float& each : own) each *= scale;
  }
}

// An entity is known only by its links, and by those that join it to the query's entity.
void PathNetwork::describe(std::size_t step) {
  const Step& now = walk_.steps()[step];
  Activations& own = activations_[step];
  const auto [source, asked] = walk_.question().query;
  const MatrixView scalars = own.inputs.view.column_range({2 * width_, scalar_inputs});
  std::size_t count = 0;
  for (const Term entity : now.beam) count += walk_.branches(entity).size();
  own.feature_places.resize(count);
  own.feature_rows.resize(count);
  own.feature_weights.resize(count);
  const float log_known = log_of_count(1 + walk_.known_answers().size());
  std::size_t feature = 0;
  for (std::uint32_t place = 0; place < now.beam.size(); ++place) {
    const std::span branches = walk_.branches(now.beam[place]);
    const float scale = 1 / std::sqrt(static_cast<float>(1 + branches.size()));
    std::size_t degree = 0;
    std::size_t answered = 0;
    for (const logic::Branch& branch : branches) {
      own.feature_places[feature] = place;
      own.feature_rows[feature] = branch.link;
      own.feature_weights[feature++] = scale * log_of_count(1 + branch.count);
      degree += branch.count;
      answered += branch.link == logic::inverse(asked) ? branch.count : 0;
    }
    float* row = scalars[place];
    row[0] = log_scale * std::log(now.probabilities[place]) + 1;
    row[1] = log_scale * log_of_count(1 + degree);
    row[2] = 2 * log_scale * log_of_count(1 + answered);
    row[3] = answered > 0 ? 1 : 0;
    row[4] = log_scale * log_known;
    row[5] = now.beam[place] == source ? 1 : 0;
  }
  for (const std::uint32_t place : now.arcs.to) scalars[place][6] += 1;
  for (std::size_t place = 0; place < scalars.rows; ++place)
    scalars[place][6] = log_scale * log_of_count(1 + static_cast<std::size_t>(scalars[place][6]));
  const auto add_direct = [&](std::uint32_t place, Link link) {
    own.feature_places.push_back(place);
    own.feature_rows.push_back(static_cast<Link>(layout_.shape.links) + link);
    own.feature_weights.push_back(1);
    scalars[place][7] = 1;
  };
  for (const logic::Branch& branch : walk_.branches(source)) {
    if (branch.count > 16 * now.beam.size()) {
      for (std::uint32_t place = 0; place < now.beam.size(); ++place) {
        if (std::ranges::binary_search(branch.ends(), now.beam[place])) add_direct(place, branch.link);
      }
      continue;
    }
    for (const Term end : branch.ends()) {
      if (const std::optional<std::uint32_t> place = walk_.place_of(end)) add_direct(*place, branch.link);
    }
  }
  add_rows({weights_of(layout_.features), own.feature_rows}, own.feature_weights.data(),
           {own.inputs.view.column_range({width_, width_}), own.feature_places});
}

void PathNetwork::update(std::size_t step) {
  const Step& now = walk_.steps()[step];
  const Layout::Stage& stage = layout_.stages[step];
  Activations& own = activations_[step];
  const std::size_t rows = now.beam.size();
  const MatrixView inputs = own.inputs.zeros(rows, stage.update.rows);
  if (step > 0) {
    const std::size_t taken = now.taken.from.size();
    add_row_products({activations_[step - 1].states.view, now.taken.from},
                     {weights_of(stage.messages), now.taken.links},
                     {own.messages.zeros(taken, width_), in_order(taken)});
    add_rows({own.messages.view, now.arcs.taken}, now.arcs.weights.data(), {inputs.left(width_), now.arcs.to});
  }
  describe(step);
  const Link asked = walk_.question().query.link;
  kernels::matmul({.a = inputs,
                   .b = weights_of(stage.update),
                   .c = own.updated.resize(rows, width_),
                   .bias = weights_of(stage.bias)[asked]});
  flop_ += 2.0 * static_cast<double>(rows * inputs.columns * width_);
  const ConstMatrixView norm = weights_of(stage.norm);
  float* gain = own.gain.resize(1, width_).data;
  for (std::size_t j = 0; j < width_; ++j) gain[j] = 1 + norm[0][j] + weights_of(stage.query_gain)[asked][j];
  kernels::layer_norm({own.updated.view, gain, own.statistics.resize(rows, 2)}, norm[1], Activation::relu,
                      own.states.resize(rows, width_));
}

void PathNetwork::score() {
  const Step& last = walk_.steps().back();
  const Link asked = walk_.question().query.link;
  const std::size_t rows = last.beam.size();
  kernels::matmul({.a = activations_.back().states.view,
                   .b = weights_of(layout_.hidden),
                   .c = hidden_.resize(rows, width_),
                   .bias = weights_of(layout_.hidden_bias)[asked],
                   .activation = Activation::relu});
  flop_ += 2.0 * static_cast<double>(rows * width_ * width_);
  const ConstMatrixView output = weights_of(layout_.output);
  std::transform(output[asked], output[asked] + width_, output[output.rows - 1], output_.resize(1, width_).data,
                 std::plus());
  scores_.resize(rows);
  dot_rows({hidden_.view, in_order(rows)}, {output_.view, zeros_}, scores_.data());
  for (std::size_t i = 0; i < rows; ++i) scores_[i] += std::log(last.probabilities[i]) + 3;
}

void PathNetwork::forward(const Question& question) {
  walk_.start(question);
  update(0);
  for (std::size_t step = 1; step < activations_.size(); ++step) {
    choose_moves(step);
    walk_.take(step);
    update(step);
  }
  score();
}

void PathNetwork::score_backward(float* gradient) {
  const Link asked = walk_.question().query.link;
  const std::size_t rows = scores_.size();
  const MatrixView output = layout_.output.in(gradient);
  for (const std::size_t row : {std::size_t{asked}, output.rows - 1})
    add_rows({hidden_.view, in_order(rows)}, score_gradient_.data(),
             {output.row_range({row, 1}), std::span(zeros_).first(rows)});
  const MatrixView hidden = updated_gradient_.zeros(rows, width_);
  add_rows({output_.view, zeros_}, score_gradient_.data(), {hidden, in_order(rows)});
  pass_relu(hidden_.view, hidden);
  add_column_sums(hidden, in_order(rows), zeros_, arc_gradient_,
                  layout_.hidden_bias.in(gradient).row_range({asked, 1}));
  kernels::matmul({.a = activations_.back().states.view,
                   .b = hidden,
                   .c = layout_.hidden.in(gradient),
                   .transpose_a = true,
                   .accumulate = true});
  kernels::matmul({.a = hidden, .b = weights_.transposes.back(), .c = state_gradient_.resize(rows, width_)});
  flop_ += 4.0 * static_cast<double>(rows * width_ * width_);
}

void PathNetwork::update_backward(std::size_t step, float* gradient) {
  const Layout::Stage& stage = layout_.stages[step];
  const Activations& own = activations_[step];
  const Link asked = walk_.question().query.link;
  const std::size_t rows = own.states.view.rows;
  pass_relu(own.states.view, state_gradient_.view);
  const MatrixView updated = updated_gradient_.zeros(rows, width_);
  const MatrixView norm = stage.norm.in(gradient);
  float* gain = output_.zeros(1, width_).data;
  kernels::layer_norm_backward({own.updated.view, own.gain.view.data, own.statistics.view}, state_gradient_.view,
                               updated, gain, norm[1]);
  for (float* sum : {norm[0], stage.query_gain.in(gradient)[asked]})
    std::transform(gain, gain + width_, sum, sum, std::plus());
  add_column_sums(updated, in_order(rows), zeros_, arc_gradient_, stage.bias.in(gradient).row_range({asked, 1}));
  kernels::matmul(
      {.a = own.inputs.view, .b = updated, .c = stage.update.in(gradient), .transpose_a = true, .accumulate = true});
  const MatrixView inputs = input_gradient_.resize(rows, stage.update.rows);
  kernels::matmul({.a = updated, .b = weights_.transposes[step], .c = inputs});
  flop_ += 4.0 * static_cast<double>(rows * inputs.columns * width_);
  add_rows({inputs.column_range({width_, width_}), own.feature_places}, own.feature_weights.data(),
           {layout_.features.in(gradient), own.feature_rows});
  for (std::size_t place = 0; place < rows; ++place) place_gradient_[place] += log_scale * inputs[place][2 * width_];
}

void PathNetwork::step_backward(std::size_t step, float* gradient) {
  const Layout::Stage& stage = layout_.stages[step];
  const auto& [moves, taken, arcs, beam, probabilities] = walk_.steps()[step];
  const ConstMatrixView before = activations_[step - 1].states.view;
  const ConstMatrixView sums = input_gradient_.view.left(width_);

  // An arc's weight is the root of its flow over the sum of the flows into its end.
  arc_gradient_.resize(arcs.to.size());
  dot_rows({sums, arcs.to}, {activations_[step].messages.view, arcs.taken}, arc_gradient_.data());
  for (std::size_t arc = 0; arc < arcs.to.size(); ++arc)
    place_gradient_[arcs.to[arc]] -= arc_gradient_[arc] *= arcs.weights[arc] / 2;
  move_gradient_.assign(moves.from.size(), 0);
  for (std::size_t arc = 0; arc < arcs.to.size(); ++arc)
    move_gradient_[taken.moves[arcs.taken[arc]]] +=
        arc_gradient_[arc] + place_gradient_[arcs.to[arc]] * arcs.weights[arc] * arcs.weights[arc];

  // From the log of each move's flow, to that of the probability before it and to its logit.
  place_gradient_.resize(before.rows);
  float* sizes = stage.sizes.in(gradient).data;
  for (std::size_t place = 0; place < before.rows; ++place) {
    const std::size_t first = moves.starts[place];
    const std::size_t end = moves.starts[place + 1];
    const float total = place_gradient_[place] =
        std::reduce(move_gradient_.data() + first, move_gradient_.data() + end);
    for (std::size_t move = first; move < end; ++move) {
      move_gradient_[move] -= moves.probabilities[move] * total;
      sizes[moves.links[move]] += move_gradient_[move] * moves.log_sizes[move];
    }
  }
  const MatrixView states = state_gradient_.zeros(before.rows, width_);
  add_rows({weights_of(stage.keys), moves.links}, move_gradient_.data(), {states, moves.from});
  add_rows({before, moves.from}, move_gradient_.data(), {stage.keys.in(gradient), moves.links});

  const std::span each = in_order(taken.from.size());
  const MatrixView messages = message_gradient_.zeros(each.size(), width_);
  add_rows({sums, arcs.to}, arcs.weights.data(), {messages, arcs.taken});
  add_row_products({messages, each}, {weights_of(stage.messages), taken.links}, {states, taken.from});
  add_row_products({messages, each}, {before, taken.from}, {stage.messages.in(gradient), taken.links});
}

PathNetwork::Losses PathNetwork::backward(float walk_weight, float* gradient) {
  if (scores_.empty()) return {};
  const Term kept = walk_.question().kept;
  const std::optional<std::uint32_t> answer = kept >= 0 ? walk_.place_of(kept) : std::nullopt;
  const float largest = std::max(0.0F, std::ranges::max(scores_));
  score_gradient_.assign(padded(scores_.size()), 0);
  std::ranges::transform(scores_, score_gradient_.begin(), [largest](float score) { return score - largest; });
  kernels::exponentiate(score_gradient_);
  score_gradient_.resize(scores_.size());
  const float total = std::reduce(score_gradient_.begin(), score_gradient_.end(), std::exp(-largest));
  for (float& each : score_gradient_) each /= total;
  Losses losses{std::log(total) + largest};
  if (answer) {
    score_gradient_[*answer] -= 1;
    losses.answer -= scores_[*answer];
    losses.walk = -std::log(walk_.steps().back().probabilities[*answer]);
  }
  place_gradient_ = score_gradient_;
  if (answer) place_gradient_[*answer] -= walk_weight;

  score_backward(gradient);
  for (std::size_t step = activations_.size(); step-- > 0;) {
    update_backward(step, gradient);
    if (step > 0) step_backward(step, gradient);
  }
  return losses;
}

}  // namespace rollick::ranker
