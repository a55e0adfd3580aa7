// Formats that cugat does not read, but can name.
#include <algorithm>
#include <array>
#include <string>

#include "host/io/input_file.h"
#include "host/io/sqlite_file.h"
#include "host/io/strings.h"
#include "kernels/base/runtime/fail.h"

namespace cugat {
namespace {

using namespace std::string_view_literals;

/// A file has the format if it starts with `start`, and its first bytes hold `within`.
struct Signature {
  std::string_view start, within, name, advice;
};

constexpr std::string_view kSaveSheets = "save each sheet as \"CSV UTF-8\"";
constexpr std::string_view kUnpack = "unpack it first; only gzip is read as it is";

/// The first that matches names the file.
constexpr auto kBinaryFormats = std::to_array<Signature>({
    {"PK\3\4", "xl/w", "an Excel workbook (xlsx)", kSaveSheets},
    {"PK\3\4", "[Content_Types].xml", "an Excel workbook (xlsx)", kSaveSheets},
    {"PK\3\4", "opendocument.spreadsheet", "an OpenDocument spreadsheet (ods)", kSaveSheets},
    {"PK\3\4", "/data.pkl", "a PyTorch file", "load it in Python and pass the Data to cugat.fit"},
    {"PK\3\4", "", "a zip archive", kUnpack},
    {"PK\5\6", "", "a zip archive", kUnpack},
    {"\xD0\xCF\x11\xE0", "", "an Excel workbook (xls)", kSaveSheets},
    {"PAR1", "\0"sv, "a Parquet file",
     "pass it to cugat.fit in Python, or convert it with "
     "pandas.read_parquet(FILE).to_csv(NEW, index=False)"},
    {"ARROW1\0"sv, "", "an Arrow (Feather) file",
     "convert it with pandas.read_feather(FILE).to_csv(NEW, index=False)"},
    {"BZh", "1AY&SY", "compressed with bzip2 (bz2)", kUnpack},
    {"\3757zXZ", "", "compressed with xz", kUnpack},
    {"\x28\xB5\x2F\xFD", "", "compressed with zstd", kUnpack},
    {"7z\xBC\xAF", "", "a 7z archive", kUnpack},
    {"", "\0ustar"sv, "a tar archive", kUnpack},
    {"\x93NUMPY", "", "a NumPy array (npy)", "write it as text with numpy.savetxt"},
    {"\x89HDF", "", "an HDF5 file", "export its nodes and its edges as CSV"},
    {"\x80\2", "", "a Python pickle", "load it in Python and pass the graph to cugat.fit"},
    {"\x80\3", "", "a Python pickle", "load it in Python and pass the graph to cugat.fit"},
    {"\x80\4", "", "a Python pickle", "load it in Python and pass the graph to cugat.fit"},
    {"\x80\5", "", "a Python pickle", "load it in Python and pass the graph to cugat.fit"},
});

/// Matched against the text in lower case, with no blanks or line ends.
constexpr auto kTextFormats = std::to_array<Signature>({
    {"<", "<graphml", "GraphML", "networkx.read_graphml"},
    {"<", "<gexf", "GEXF", "networkx.read_gexf"},
    {"graph[", "", "GML", "networkx.read_gml"},
    {"creator\"", "graph[", "GML", "networkx.read_gml"},
    {"#", "graph[node[", "GML", "networkx.read_gml"},
    {"*vertices", "", "a Pajek network", "networkx.read_pajek"},
    {"*network", "*vertices", "a Pajek network", "networkx.read_pajek"},
    {"digraph", "{", "Graphviz DOT", "networkx.nx_pydot.read_dot"},
    {"strict", "graph{", "Graphviz DOT", "networkx.nx_pydot.read_dot"},
    {"graph{", "", "Graphviz DOT", "networkx.nx_pydot.read_dot"},
    {"{\"", "\":", "JSON", "networkx.node_link_graph or pandas.read_json"},
    {"[{\"", "\":", "JSON", "pandas.read_json"},
    {"<?xml", "", "XML", "pandas.read_xml"},
    {"<!doctypehtml", "", "a web page (HTML)", "pandas.read_html"},
    {"<html", "", "a web page (HTML)", "pandas.read_html"},
});

constexpr auto kForeignExtensions = std::to_array<std::string_view>(
    {".7z",   ".arrow", ".bz2",  ".dot", ".feather", ".gexf",    ".gml", ".graphml",
     ".json", ".jsonl", ".net",  ".npy", ".ods",     ".parquet", ".pkl", ".pt",
     ".tar",  ".xls",   ".xlsx", ".xz",  ".zip",     ".zst"});

constexpr std::size_t kSignatureBytes = 4096;

bool matches(std::string_view bytes, const Signature& format) {
  return bytes.starts_with(format.start) && bytes.find(format.within) != std::string_view::npos;
}

}  // namespace

void refuse_foreign_format(std::string_view bytes) {
  bytes = bytes.substr(0, kSignatureBytes);
  if (bytes.starts_with(kSqliteHeader))
    fail("it is an SQLite database, which is read only as the whole data, from a plain file");
  for (const Signature& format : kBinaryFormats) {
    if (!matches(bytes, format)) continue;
    fail("it is ", format.name, ", which cugat does not read; ", format.advice);
  }
  std::string squeezed = lower(bytes.substr(bytes.starts_with("\uFEFF") ? 3 : 0));
  std::erase_if(squeezed, [](char c) { return c == ' ' || c == '\t' || c == '\r' || c == '\n'; });
  for (const Signature& format : kTextFormats) {
    if (!matches(squeezed, format)) continue;
    fail("it is ", format.name, ", which cugat does not read; in Python, load it with ",
         format.advice, ", then pass it to cugat.fit or write nodes.csv and edges.csv");
  }
}

bool is_foreign_extension(std::string_view extension) {
  return std::ranges::find(kForeignExtensions, extension) != kForeignExtensions.end();
}

}  // namespace cugat
