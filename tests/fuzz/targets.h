// What libFuzzer and the seeded property tests feed bytes to. Each target reads its input to the
// end. Throwing Error is a right answer; any other exception, a crash or a hang is a fault.
#pragma once

#include <string>

namespace cugat::fuzz {

void pickle(const std::string& bytes);
void npy(const std::string& bytes);
void safetensors(const std::string& bytes);
void npz(const std::string& bytes);
void nodes(const std::string& bytes);
void edges(const std::string& bytes);
void encoding(const std::string& bytes);
void graphs(const std::string& bytes);
/// As an edge table of links, and then as pairs to score.
void links(const std::string& bytes);
/// The files of a TU data set, with a slash between them.
void tu(const std::string& bytes);
/// As each array of a folder in turn. Only the last refusal is thrown.
void arrays(const std::string& bytes);
void manifest(const std::string& bytes);
/// A folder of related tables, with a slash between them. The first line of each is its name.
void tables(const std::string& bytes);
/// The same, to predict links.
void link_tables(const std::string& bytes);
/// The files of OGB's heterogeneous layout, with a slash between them.
void typed_ogb(const std::string& bytes);
/// As the edges between labelled nodes.
void triples(const std::string& bytes);
void sqlite(const std::string& bytes);
/// As the YAML of a few related tables, or if it starts as JSON does, as a model's encoding of
/// them.
void schema(const std::string& bytes);

}  // namespace cugat::fuzz
