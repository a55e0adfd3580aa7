#include "host/cli/csv_output.h"

#include <fmt/core.h>

#include <cmath>
#include <iterator>

#include "host/cli/statistics.h"
#include "host/io/strings.h"
#include "host/model/sizes.h"

namespace cugat::cli {
namespace {

/// Whether a spreadsheet would compute the cell. It leaves a plain negative number as it is.
bool is_formula(std::string_view value) {
  const std::size_t start = value.find_first_not_of(" \t\r\n");
  if (start == std::string_view::npos) return false;
  if (value[start] != '-') return value[start] == '=' || value[start] == '+' || value[start] == '@';
  return value.find_first_not_of("0123456789.", start + 1) != std::string_view::npos ||
         !parse_number(value.substr(start));
}

/// Users' text as a cell that stays text.
std::string cell(const std::string& value) {
  std::string shown = is_formula(value) ? '\'' + value : value;
  if (shown.find_first_of(",;\t\"\r\n") == std::string::npos && trim(shown) == shown) return shown;
  std::string quoted = "\"";
  for (const char character : shown) quoted.append(character == '"' ? 2 : 1, character);
  return quoted + '"';
}

void append_number(std::string& row, double number) {
  fmt::format_to(std::back_inserter(row), ",{}", static_cast<float>(number));
}

void append_class(std::string& row, const Prediction& prediction, Index node) {
  const Index best = predicted_class(prediction, node);
  const std::span<const float> logits = logits_of(prediction, node);
  const auto odds = [&](double logit) { return std::exp(logit - logits[best]); };
  double sum = 0;
  for (const float logit : logits) sum += odds(logit);
  row += ',' + cell(prediction.class_names[best]);
  for (const float logit : logits) append_number(row, odds(logit) / sum);
}

void append_labels(std::string& row, const Prediction& prediction, Index node) {
  const std::span<const float> logits = logits_of(prediction, node);
  std::string labels;
  for (Index label = 0; label < prediction.outputs; ++label) {
    if (logits[label] > 0) labels += (labels.empty() ? "" : "|") + prediction.class_names[label];
  }
  row += ',' + cell(labels);
  for (const double logit : logits) append_number(row, 1 / (1 + std::exp(-logit)));
}

/// A target with a large offset needs more digits than a float has.
void append_targets(std::string& row, const Prediction& prediction, Index node) {
  for (Index output = 0; output < prediction.outputs; ++output) {
    const double value = prediction.values[std::int64_t{node} * prediction.outputs + output];
    if (value == static_cast<float>(value)) {
      append_number(row, value);
    } else {
      fmt::format_to(std::back_inserter(row), ",{}", value);
    }
  }
}

}  // namespace

void write_predictions(std::ostream& stream, const Dataset& dataset, Task task,
                       const Prediction& prediction) {
  stream << "id" << (task == Task::classes ? ",class" : task == Task::multilabel ? ",labels" : "");
  for (const std::string& name : prediction.class_names) {
    stream << ',' << cell((task == Task::regression ? "predicted_" : "p_") + name);
  }
  stream << '\n';
  for (Index node = 0; node < dataset.nodes(); ++node) {
    std::string row = cell(dataset.id(node));
    if (task == Task::classes) {
      append_class(row, prediction, node);
    } else if (task == Task::multilabel) {
      append_labels(row, prediction, node);
    } else {
      append_targets(row, prediction, node);
    }
    stream << row << '\n';
  }
}

void write_attention(std::ostream& stream, const Dataset& dataset, const Model& model,
                     const Prediction& prediction) {
  const Csr& graph = prediction.graph;
  std::vector<std::string> ids(graph.nodes());
  for (Index node = 0; node < graph.nodes(); ++node) ids[node] = cell(dataset.id(node));

  stream << "source,target,layer,head,weight\n";
  const std::vector<Index> heads = attention_heads(model);
  std::string rows;
  for (Index target = 0; target < graph.nodes(); ++target) {
    for (Index edge = graph.row_offsets[target]; edge < graph.row_offsets[target + 1]; ++edge) {
      rows.clear();
      for (std::size_t layer = 0; layer < heads.size(); ++layer) {
        for (Index head = 0; head < heads[layer]; ++head) {
          fmt::format_to(std::back_inserter(rows), "{},{},{},{},{}\n", ids[graph.sources[edge]],
                         ids[target], layer, head,
                         prediction.attention[layer][std::int64_t{edge} * heads[layer] + head]);
        }
      }
      stream << rows;
    }
  }
}

}  // namespace cugat::cli
