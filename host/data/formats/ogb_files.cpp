#include "host/data/formats/ogb.h"
#include "host/io/context.h"
#include "host/io/input_file.h"
#include "host/io/npy.h"

namespace cugat {
namespace {

namespace fs = std::filesystem;

void refuse_binary_ogb(const fs::path& file) {
  if (file.filename() != "data.npz" || !fs::is_regular_file(file)) return;
  naming(file.string(), [&] {
    if (!Npz(file).has("num_nodes_list")) return;
    fail(
        "it is in OGB's binary layout, which is not read; write its arrays as raw/edge.csv and so "
        "on, as \"Published layouts\" in docs/data.md shows");
  });
}

}  // namespace

void refuse_other_ogb_layouts(const fs::path& path) {
  if (!fs::is_directory(path)) return refuse_binary_ogb(path);
  const fs::path raw = fs::is_directory(path / "raw") ? path / "raw" : path;
  if (find_file(raw / "triplet-type-list.csv") || fs::exists(raw / "edge_index_dict.npz")) {
    fail(path.string(),
         ": it is in OGB's heterogeneous layout, with several kinds of node and edge, which is not "
         "read; write the kinds that you need as one nodes.csv and one edges.csv");
  }
  refuse_binary_ogb(raw / "data.npz");
}

void note_unread_ogb_files(const fs::path& raw, std::span<const fs::path> known, Notes notes) {
  std::vector<std::string> names;
  for (const fs::path& file : list_folder(raw)) {
    if (std::ranges::count(known, file) == 0) names.push_back(file.filename());
  }
  if (names.empty()) return;
  // Every file is named, where quote_list would count all but the first few.
  std::string list;
  for (const std::string& name : names) list += text(list.empty() ? "" : ", ", quote(name));
  note(notes, "ignored these files of raw/: " + list);
}

}  // namespace cugat
