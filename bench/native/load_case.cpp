#include <fmt/os.h>

#include <cstdlib>
#include <cstring>

#include "bench/native/case.h"
#include "kernels/base/runtime/fail.h"

namespace cugat::bench {
namespace {

namespace fs = std::filesystem;

/// nodes.csv and edges.csv in a temporary folder: text ids, and ten random edges a node.
class Tables {
 public:
  explicit Tables(Index edges) : edges_(edges), nodes_(edges / 10) {
    std::string name = fs::temp_directory_path() / "cugat-bench-XXXXXX";
    if (mkdtemp(name.data()) == nullptr) fail("cannot make ", name, ": ", std::strerror(errno));
    folder_ = name;
  }
  Tables(const Tables&) = delete;
  Tables& operator=(const Tables&) = delete;
  ~Tables() {
    std::error_code ignored;
    fs::remove_all(folder_, ignored);
  }

  void write() const {
    auto nodes = fmt::output_file((folder_ / "nodes.csv").string());
    nodes.print("id,label,size\n");
    for (Index node = 0; node < nodes_; ++node)
      nodes.print("n{},{},{}\n", node, node % 5, node % 97);
    nodes.close();
    auto edges = fmt::output_file((folder_ / "edges.csv").string());
    edges.print("source,target\n");
    for (Index edge = 0; edge < edges_; ++edge)
      edges.print("n{},n{}\n", end(0, edge), end(1, edge));
    edges.close();
  }

  Dataset load() const { return load_dataset(folder_); }

  void verify() const {
    const Coo graph = load().edges;
    if (graph.nodes != nodes_ || std::ssize(graph.sources) != edges_) {
      fail("loaded ", graph.nodes, " nodes and ", graph.sources.size(), " edges, not ", nodes_,
           " and ", edges_);
    }
    for (Index edge = 0; edge < edges_; ++edge) {
      if (graph.sources[edge] != end(0, edge) || graph.targets[edge] != end(1, edge)) {
        fail("edge ", edge, " was loaded wrongly");
      }
    }
  }

 private:
  Index end(int which, Index edge) const {
    return static_cast<Index>(split_mix(which, edge) % nodes_);
  }

  Index edges_;
  Index nodes_;
  fs::path folder_;
};

}  // namespace

Case load_case(bool small) {
  const Index edges = small ? 10'000 : 10'000'000;
  return {.name = text("load/csv/", edges), .generated = true, .prepare = [edges] {
            const auto tables = std::make_shared<Tables>(edges);
            tables->write();
            tables->verify();
            return Trial{.action = [tables] { tables->load(); },
                         .edges = static_cast<double>(edges),
                         .whole_runs = 3};
          }};
}

}  // namespace cugat::bench
