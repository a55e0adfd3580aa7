#include "host/report/csv_output.h"

#include <fmt/core.h>

#include <iterator>

#include "cugat/database.h"
#include "cugat/molecules.h"
#include "host/io/strings.h"
#include "host/model/lists.h"
#include "host/model/sizes.h"
#include "host/report/statistics.h"

namespace cugat {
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

void append_prediction(std::string& row, Task task, const Prediction& prediction, Index item) {
  const std::span<const float> logits = logits_of(prediction, item);
  const auto append = [&](auto number) { fmt::format_to(std::back_inserter(row), ",{}", number); };
  if (task == Task::classes) {
    row += ',' + cell(prediction.class_names[predicted_class(prediction, item)]);
    for (const double probability : class_probabilities(prediction, item))
      append(static_cast<float>(probability));
  } else if (task == Task::multilabel) {
    std::string labels;
    for (Index label = 0; label < prediction.outputs; ++label) {
      if (has_label(prediction, item, label))
        labels += (labels.empty() ? "" : "|") + prediction.class_names[label];
    }
    row += ',' + cell(labels);
    for (const double logit : logits) append(static_cast<float>(probability_of(logit)));
  } else {  // A target with a large offset needs more digits than a float has.
    const auto values = std::span(prediction.values).subspan(item * logits.size(), logits.size());
    for (const double value : values)
      value == static_cast<float>(value) ? append(static_cast<float>(value)) : append(value);
    for (std::size_t target = 0; const double half_width : prediction.half_widths) {
      append(values[target] - half_width);
      append(values[target++] + half_width);
    }
  }
}

std::vector<std::string> id_cells(const Dataset& dataset) {
  std::vector<std::string> ids(dataset.nodes());
  for (Index node = 0; node < dataset.nodes(); ++node) ids[node] = cell(dataset.id(node));
  return ids;
}

std::string joined_cells(std::span<const std::string> values) {
  std::string row;
  for (const std::string& value : values) row += (&value == values.data() ? "" : ",") + cell(value);
  return row;
}

/// The cells that name an item: its id, or a table's keys and date.
std::string item_cells(const Dataset& dataset, Index item) {
  if (!dataset.database) return cell(dataset.item_id(item));
  const std::size_t columns = dataset.database->item_columns.size();
  return joined_cells(std::span(dataset.database->item_cells).subspan(item * columns, columns));
}

/// A row that did not parse has only its id and its SMILES.
void write_molecule_rows(std::ostream& stream, const MoleculeRows& molecules, Task task,
                         const Prediction& prediction) {
  const std::size_t cells =
      prediction.outputs + (task == Task::regression ? 2 * prediction.half_widths.size() : 1);
  for (std::size_t at = 0; at < molecules.ids.size(); ++at) {
    std::string row = cell(molecules.ids[at]) + ',' + cell(molecules.smiles[at]);
    if (molecules.graphs[at] < 0) {
      row.append(cells, ',');
    } else {
      append_prediction(row, task, prediction, molecules.graphs[at]);
    }
    stream << row << '\n';
  }
}

void write_table_attention(std::ostream& stream, const Dataset& dataset, const Model& model,
                           const Prediction& prediction) {
  const bool trees = !model.schema->fanout.empty();
  stream << (trees ? "id," : "")
         << "relation,source_table,source,target_table,target,layer,head,weight\n";
  const Index heads = model.blocks->heads;
  const auto row_cells = [&](Index index, Index row) {
    const DatabaseTable& table = dataset.database->tables[index];
    return cell(table.name) + ',' + cell(table.id(row));
  };
  std::string rows;
  for (std::size_t index = 0; const TableEdge& edge : prediction.table_edges) {
    const RelationReading& relation = model.schema->relations[edge.relation];
    const std::string ends = fmt::format(
        "{}{},{},{}", trees ? cell(dataset.id(edge.item)) + ',' : "", cell(relation.name),
        row_cells(edge.reverse ? relation.from : relation.to, edge.source),
        row_cells(edge.reverse ? relation.to : relation.from, edge.target));
    rows.clear();
    for (int layer = 0; layer < edge.layers; ++layer) {
      for (Index head = 0; head < heads; ++head) {
        fmt::format_to(std::back_inserter(rows), "{},{},{},{}\n", ends, layer, head,
                       prediction.attention[layer][index * heads + head]);
      }
    }
    stream << rows;
    ++index;
  }
}

}  // namespace

void write_predictions(std::ostream& stream, const Dataset& dataset, std::string_view id_column,
                       Task task, const Prediction& prediction) {
  const MoleculeRows* molecules = dataset.molecules.get();
  stream << (dataset.database ? joined_cells(dataset.database->item_columns)
             : molecules != nullptr
                 ? cell(molecules->id_column) + ',' + cell(molecules->smiles_column)
                 : id_column);
  if (task != Task::regression) stream << (task == Task::classes ? ",class" : ",labels");
  for (const std::string& name : prediction.class_names) {
    stream << ',' << cell((task == Task::regression ? "predicted_" : "p_") + name);
  }
  for (const std::string& name :
       std::span(prediction.class_names).first(prediction.half_widths.size()))
    stream << ',' << cell("lower_" + name) << ',' << cell("upper_" + name);
  stream << '\n';
  if (molecules != nullptr) return write_molecule_rows(stream, *molecules, task, prediction);
  for (Index item = 0; item < dataset.items(); ++item) {
    std::string row = item_cells(dataset, item);
    append_prediction(row, task, prediction, item);
    stream << row << '\n';
  }
}

void write_pooling_weights(std::ostream& stream, const Dataset& dataset,
                           const Prediction& prediction) {
  stream << "graph,node,weight\n";
  for (Index node = 0; node < dataset.nodes(); ++node) {
    stream << fmt::format("{},{},{}\n", cell(dataset.item_id(dataset.graph_ids[node])),
                          cell(dataset.id(node)), prediction.pooling_weights[node]);
  }
}

void write_pair_scores(std::ostream& stream, const PredictResult& result) {
  const Coo& pairs = result.pairs;
  stream << "source,target,score\n";
  for (std::size_t pair = 0; pair < pairs.sources.size(); ++pair) {
    stream << fmt::format("{},{},{}\n", cell(result.dataset.id(pairs.sources[pair])),
                          cell(result.dataset.id(pairs.targets[pair])),
                          result.prediction.pair_logits[pair]);
  }
}

void write_top_neighbours(std::ostream& stream, const PredictResult& result) {
  const std::vector<std::string> ids = id_cells(result.dataset);
  const Prediction& prediction = result.prediction;
  const bool checked = !result.top_split.empty();
  stream << "node,rank,neighbour,score" << (checked ? ",held_out\n" : "\n");
  for (std::size_t at = 0; at < prediction.top_nodes.size(); ++at) {
    const Index neighbour = prediction.top_nodes[at];
    if (neighbour < 0) continue;
    const std::size_t list = at / result.top;
    const Split part = checked ? result.top_split[at] : Split::none;
    stream << fmt::format(
        "{},{},{},{}{}{}\n", ids[result.top_for.empty() ? list : result.top_for[list]],
        at % result.top + 1, ids[neighbour], prediction.top_logits[at], checked ? "," : "",
        part == Split::test         ? "test"
        : part == Split::validation ? "val"
                                    : "");
  }
}

void write_attention(std::ostream& stream, const Dataset& dataset, const Model& model,
                     const Prediction& prediction) {
  if (model.schema) return write_table_attention(stream, dataset, model, prediction);
  const Csr& graph = prediction.graph;
  const std::vector<std::string> ids = id_cells(dataset);

  stream << "source,target,layer,head,weight\n";
  const std::vector<Index> heads = attention_heads(model);
  std::string rows;
  for (Index target = 0; target < graph.nodes(); ++target) {
    for (const Index edge : edges_of(graph, target)) {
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

}  // namespace cugat
