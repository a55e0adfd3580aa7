#include "host/data/database/ogb_tables.h"

#include <array>
#include <numeric>

#include "host/data/formats/plain_files.h"
#include "host/data/matrices.h"

namespace cugat {
namespace {

namespace fs = std::filesystem;

constexpr const char* kTripletList = "triplet-type-list.csv";

/// Named columns of numbers. A row's line is that in each of its files.
class NumberColumns final : public Table {
 public:
  explicit NumberColumns(Index rows) : rows_(rows) {}

  void add(const std::string& name, std::vector<double> values) {
    header_.push_back(name);
    columns_.push_back(std::move(values));
  }

  /// Adds a file's columns as NAME_0, NAME_1..., or as NAME if it has one.
  void add_file(const fs::path& path, const std::string& name, std::string_view counted_by) {
    std::vector<double> values;
    const std::size_t width =
        read_number_rows(plain_file(path), {rows_, counted_by}, EmptyEnd::stray_delimiter, values);
    for (std::size_t at = 0; at < width; ++at) {
      std::vector<double> column;
      make_room(column, rows_);
      for (Index row = 0; row < rows_; ++row) column.push_back(values[row * width + at]);
      add(width == 1 ? name : text(name, '_', at), std::move(column));
    }
  }

  std::vector<Names> preview(std::size_t) const override { return {header_}; }
  bool has_names() const override { return true; }
  bool find_header(const std::function<bool(const Names&)>& test) override { return test(header_); }
  bool next() override {
    if (row_line_ == rows_) return false;
    ++row_line_;
    return true;
  }
  void pass_over(std::size_t column) override { take_numbers(column); }
  std::vector<double> take_numbers(std::size_t column) override {
    return std::exchange(columns_[column], {});
  }

  std::span<const std::string_view> row() override {
    texts_.resize(columns_.size());
    cells_.resize(columns_.size());
    for (std::size_t at = 0; at < columns_.size(); ++at) {
      const bool is_empty = columns_[at].empty() || std::isnan(columns_[at][row_line_ - 1]);
      cells_[at] = texts_[at] = is_empty ? "" : spell_number(columns_[at][row_line_ - 1]);
    }
    return cells_;
  }

 private:
  Index rows_;
  std::vector<std::vector<double>> columns_;
  Names texts_;
  std::vector<std::string_view> cells_;
};

/// The files of a type's columns, by name: "feat" for node-feat.csv and "year" for node_year.csv.
std::map<std::string, fs::path> column_files(const fs::path& folder, const std::string& prefix) {
  std::map<std::string, fs::path> files;
  for (const fs::path& file : list_folder(folder)) {
    const std::string stem = stem_of(file);
    if (extension_of(file) != ".csv") continue;
    if (stem == prefix + "-feat" || stem.starts_with(prefix + '_'))
      files.emplace(stem.substr(prefix.size() + 1), file);
  }
  files.erase("reltype");  // It only repeats the type.
  return files;
}

/// Throws Error for a name that could not be a folder's.
std::string type_named(Table& table, std::size_t column) {
  const std::string name(table.row()[column]);
  if (name.empty() || name[0] == '.' || name.find('/') != std::string::npos)
    table.fail_here(quote(name), " cannot be the name of a type");
  return name;
}

std::map<std::string, Index> read_type_sizes(const fs::path& raw) {
  Names types;
  std::map<std::string, Index> sizes;
  const PlainFile file = plain_file(plain_or_gzip(raw / "num-node-dict.csv"));
  for_each_row(file, 0, [&](Table& table) {
    if (!sizes.empty()) table.fail_here("it counts several graphs, and only one can be read");
    const bool is_header = types.empty();
    for (std::size_t at = 0; at < table.row().size(); ++at) {
      if (is_header) {
        types.push_back(type_named(table, at));
      } else if (!sizes.emplace(types[at], read_within(table, at, 0, kMaxIndex)).second) {
        table.fail_here("the type ", quote(types[at]), " is counted twice");
      }
    }
  });
  if (sizes.empty()) fail(file.name, ": expected the types of node, and below them their counts");
  return sizes;
}

/// Adds each split of the type as masks, which are numbered if there are several.
void add_split_masks(const fs::path& raw, const std::string& type, Index size,
                     NumberColumns& columns) {
  std::vector<fs::path> kinds = list_folder(raw / ".." / "split");
  std::erase_if(kinds, [&](const fs::path& kind) { return !fs::is_directory(kind / type); });
  for (std::size_t kind = 0; kind < kinds.size(); ++kind) {
    for (const auto& [stem, part] :
         {std::pair("train", "train"), {"valid", "val"}, {"test", "test"}}) {
      std::vector<double> mask(size);
      for_each_row(plain_file(plain_or_gzip(kinds[kind] / type / text(stem, ".csv"))), 1,
                   [&](Table& table) { mask[read_within(table, 0, 0, size)] = 1; });
      columns.add(text(part, "_mask", kinds.size() > 1 ? text('_', kind) : ""), std::move(mask));
    }
  }
}

/// `most_edges` bounds the nodes that no file bears out.
std::unique_ptr<Table> open_node_type(const fs::path& raw, const std::string& type, Index size,
                                      std::int64_t most_edges) {
  auto columns = std::make_unique<NumberColumns>(size);
  for (const auto& [name, file] : column_files(raw / "node-feat" / type, "node"))
    columns->add_file(file, name, "num-node-dict");
  if (const auto labels = find_file(raw / "node-label" / type / "node-label.csv")) {
    columns->add_file(*labels, "label", "num-node-dict");
    add_split_masks(raw, type, size, *columns);
  }
  if (columns->header().empty()) check_claimed_nodes(size, most_edges);
  std::vector<double> ids(size);
  std::iota(ids.begin(), ids.end(), 0.0);
  columns->add("id", std::move(ids));
  return columns;
}

std::unique_ptr<Table> open_edge_type(const fs::path& folder, std::array<Index, 2> sizes) {
  std::array<std::vector<double>, 2> ends;
  const PlainFile file = plain_file(plain_or_gzip(folder / "edge.csv"));
  for_each_row(file, 2, [&](Table& table) {
    if (std::ssize(ends[0]) == kMaxIndex) table.fail_here("the limit is ", kMaxIndex, " edges");
    for (const std::size_t end : {0, 1})
      append(ends[end], static_cast<double>(read_within(table, end, 0, sizes[end])));
  });
  if (const auto counts = find_file(folder / "num-edge-list.csv")) {
    std::int64_t claimed = 0;
    for_each_row(plain_file(*counts), 1,
                 [&](Table& table) { claimed += read_within(table, 0, 0, kMaxIndex); });
    RowCount{claimed, "num-edge-list"}.check(file, std::ssize(ends[0]));
  }
  auto columns = std::make_unique<NumberColumns>(static_cast<Index>(ends[0].size()));
  columns->add("source", std::move(ends[0]));
  columns->add("target", std::move(ends[1]));
  for (const auto& [name, path] : column_files(folder, "edge"))
    columns->add_file(path, name, "edge.csv");
  return columns;
}

}  // namespace

std::optional<fs::path> find_typed_ogb(const fs::path& folder) {
  for (const fs::path& raw : {folder / "raw", folder}) {
    if (fs::is_directory(raw) && find_file(raw / kTripletList)) return raw;
  }
  return std::nullopt;
}

std::vector<TableSource> ogb_sources(const fs::path& raw) {
  const std::map<std::string, Index> sizes = read_type_sizes(raw);
  std::vector<TableSource> sources;
  std::int64_t edge_bytes = 0;
  for_each_row(plain_file(plain_or_gzip(raw / kTripletList)), 3, [&](Table& table) {
    const std::string head = type_named(table, 0), tail = type_named(table, 2);
    for (const std::string& type : {head, tail}) {
      if (!sizes.contains(type)) table.fail_here("num-node-dict lacks the type ", quote(type));
    }
    if (sources.size() == kMaxTables) table.fail_here("the limit is ", kMaxTables, " tables");
    const std::string name = text(head, "___", type_named(table, 1), "___", tail);
    const fs::path folder = raw / "relations" / name;
    if (const auto edges = find_file(folder / "edge.csv"); edges && fs::is_regular_file(*edges))
      edge_bytes += static_cast<std::int64_t>(fs::file_size(*edges));
    const std::array ends{sizes.at(head), sizes.at(tail)};
    sources.push_back({.name = name,
                       .shown = "the relation " + quote(name),
                       .open = [folder, ends] { return open_edge_type(folder, ends); },
                       .declared = {.name = name,
                                    .pkey = "",
                                    .fkeys = {{{"source", head}, {"target", tail}}},
                                    .timeless = column_files(folder, "edge").empty()}});
  });
  for (const auto& entry : sizes) {
    const auto open = [raw, entry, edge_bytes] {
      return open_node_type(raw, entry.first, entry.second, edge_bytes);
    };
    sources.push_back({entry.first, "the type " + quote(entry.first), open, {entry.first, "id"}});
  }
  return sources;
}

}  // namespace cugat
