// The steps that turn a set's columns into its features, its labels and its split. The caller adds
// the file's name to errors.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "host/data/reading.h"

namespace cugat {

/// The one encoder of tables. It decides what each open column holds and how the table writes
/// numbers and dates, replays `earlier`, fills the features, and returns how it did all that.
/// `if_in_doubt` is the decimal mark to take if the cells and `earlier` leave a doubt.
TableEncoding encode_table(RowSet& set, std::optional<DecimalMark> if_in_doubt = {});
/// The same, and it reads the label columns, whose cells show the decimal mark too.
TableEncoding encode_labelled_table(NodeSet& nodes);
/// Its last steps alone, once every column has a role and `encoding` has the notation.
void encode_beside_labels(NodeSet& nodes, TableEncoding& encoding);

/// The encoder's first step: decides the open columns, and gathers evidence of the notation.
void infer_kinds(RowSet& table);
/// Counts the values of a column of numbers from memory. The first fraction among them is evidence
/// of a decimal point, as it is in a file.
std::size_t see_numbers(const RowSet& table, const Column& column, Evidence& marks);
/// Decides how the table writes numbers and dates: as an option says, or else as its cells show.
TableEncoding settle_notation(const RowSet& set, std::optional<DecimalMark> if_in_doubt);
/// Settles the notation, of which the labels are evidence too, and sets the task and the labels.
TableEncoding read_label_columns(NodeSet& nodes);
/// The encoder's last step: fills the features and the columns' categories and offsets.
void encode_features(RowSet& table, DecimalMark mark, DateOrder order);
/// Whether it stores those of such columns as a sparse matrix.
bool makes_sparse_features(const std::vector<ColumnEncoding>& columns);

/// The items of a cell such as a|b, a;b or ['a', 'b'], and with `by_commas` also a,b.
std::vector<std::string_view> items_in(std::string_view cell, bool by_commas = false);
/// Whether the cells are such lists, of items that recur as the phrases of free text do not.
bool holds_lists(const RowSet& table, const Column& column);
/// Whether nothing but commas could part the items of a column that an option calls a list.
bool has_only_commas(const Column& column);

/// Makes an open column one of vectors if its cells are such as "0.1,0.2" or [1, 2], and returns
/// whether it is one. Then it has its length, and the table the evidence of its decimal mark.
bool take_as_vectors(RowSet& table, Column& column);
/// Fills the values that the cell has, which start as NaN. Returns false if it does not fit.
bool read_vector(const RowSet& table, std::string_view cell, DecimalMark mark,
                 std::span<double> values);

/// Gives a column of text its terms, with no look at a label, or leaves it out if none recurs.
void learn_terms(const RowSet& table, Column& column);
/// The column's features: TF-IDF, with rows of length 1.
Features weigh_terms(const RowSet& table, const Column& column);
bool is_whole_word(std::string_view term);
/// Leaves out the text that says nothing but its row's id, a part of the split or a class, such as
/// train/cat_17.jpg. `ids` has one for each row, or is empty.
void leave_out_spelled_roles(RowSet& table, const Names& ids, const Names& classes);

/// The part that a word in lower case names, such as "train" or "dev".
std::optional<Split> part_named(std::string_view word);
/// Reads the split column, or else masks or a column of train, val and test under any name.
void read_split(RowSet& table);
/// The same for edges. `column` is the name that an option or the model gives it, or empty.
void read_edge_split(EdgeSet& edges, const std::string& column);
/// Whether the column is a mask such as `train_mask`, or holds only the words of a split.
bool holds_a_split(const RowSet& table, const Column& column);

/// Gives the edges' columns the roles that the options do. An option's name is that of an edge
/// column only if no column of the nodes or the graphs in `encoding` has it.
void choose_edge_columns(EdgeSet& edges, const Encoding& encoding);
/// Encodes the edges' columns, if they are asked for. If the edges are split, the training edges
/// alone decide what each column becomes.
void encode_edges(Reading& reading);

/// Whether the edges' times are to be read: not if an option disowns them, or the model has none.
bool takes_times(const Reading& reading);
/// The columns of the edges that look like their times.
Names likely_time_columns(const EdgeSet& edges);
/// Fills Dataset::edge_times from the column that an option or the model names, or else from the
/// only likely one, which is then no feature. Throws Error for a missing time, or in any doubt.
void take_edge_times(Reading& reading);

/// Whether the column's name and role let it be that of the nodes' names.
bool may_name_nodes(const NodeSet& nodes, const Column& column);
/// Fills NodeSet::names if a column has such, and changes nothing else. Call it before the encoder.
void read_node_names(NodeSet& nodes);

/// Finds the column that says whether each row is a link: the one that an option or `earlier`
/// names, or one called `label`, or null. Throws Error if another of zeros and ones could be it.
Column* find_link_column(EdgeSet& edges, const Encoding& earlier, Encoding& encoding);
/// Moves the rows that `marks` gives a 0 to Dataset::unlinked, and drops those that it leaves
/// empty.
void take_unlinked_rows(Column& marks, EdgeSet& edges, Dataset& dataset);

// These turn the features of a converted folder into those that a model's encoding would have made
// of the same tables, and give `stored`, the folder's encoding, the model's columns. They leave
// alone a folder that has the model's features, or no encoding of its own.

/// Throws Error for a column that the folder lacks, or has not kept enough of.
void recode_nodes(const Encoding& learned, NodeSet& nodes, Encoding& stored);
/// A column that the edges lack stays absent, and so counts as missing.
void recode_edges(const TableEncoding& learned, EdgeSet& edges, TableEncoding& stored);

}  // namespace cugat
