#include "kernels/base/runtime/variants.h"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cstdlib>

#include "kernels/base/runtime/fail.h"

namespace cugat {
namespace {

/// What comes before each number of the launch shapes.
constexpr std::string_view kShapeMarks = "=:://::";
// Shorter chunks would take more memory for their partial results than the graph's rows do.
constexpr Index kMinChunkEdges = 64;
constexpr Index kMaxChunkEdges = 1 << 16;

std::array<Index*, kShapeMarks.size()> numbers_of(LaunchShapes& shapes) {
  auto& [small, large] = shapes;
  return {&small.block_threads, &small.packed_edges, &small.chunk_edges, &small.max_edges,
          &large.block_threads, &large.packed_edges, &large.chunk_edges};
}

std::string shapes_text(LaunchShapes shapes) {
  std::string words;
  for (std::size_t at = 0; const Index* number : numbers_of(shapes)) {
    words += kShapeMarks[at++] + std::to_string(*number);  // A stream would obey the host's locale.
  }
  return words;
}

bool in_range(const LaunchShape& shape) {
  return shape.max_edges >= 0 && shape.block_threads >= 32 && shape.block_threads <= 256 &&
         std::has_single_bit(static_cast<unsigned>(shape.block_threads)) &&
         shape.packed_edges >= 1 && shape.packed_edges <= shape.chunk_edges &&
         shape.chunk_edges >= kMinChunkEdges && shape.chunk_edges <= kMaxChunkEdges;
}

LaunchShapes parse_shapes(std::string_view words) {
  LaunchShapes shapes = kLaunchShapes;
  const char* next = words.data();
  const char* const end = next + words.size();
  for (Index* number : numbers_of(shapes)) {
    if (next != end) next = std::from_chars(next + 1, end, *number).ptr;
  }
  if (shapes_text(shapes) != words) {
    fail("expected a variant such as shapes", shapes_text(kLaunchShapes), ", not shapes", words);
  }
  if (!std::ranges::all_of(shapes, in_range)) {
    fail("shapes", words, " is out of range: a block has 32, 64, 128 or 256 threads, a chunk ",
         kMinChunkEdges, " to ", kMaxChunkEdges, " edges, and a packed row from 1 to a chunk's");
  }
  return shapes;
}

[[noreturn]] void fail_unknown(std::string_view word) {
  std::string names;
  for (const Variant& variant : kVariants) names += text(names.empty() ? "" : ", ", variant.name);
  fail("there is no variant '", word, "'; give ", kPlain, ", or a list from ", names);
}

}  // namespace

Tuning Variant::copied(Tuning tuning, const Tuning& other) const {
  if (field) {
    tuning.*field = other.*field;
  } else {
    tuning.shapes = other.shapes;
  }
  return tuning;
}

Tuning Variant::alone(const LaunchShapes& shapes) const {
  Tuning changed{.shapes = shapes};
  if (field) changed.*field = !(changed.*field);
  return copied({}, changed);
}

std::string variant_list(const Tuning& tuning) {
  std::string list;
  for (const Variant& variant : kVariants) {
    if (!variant.is_on(tuning)) continue;
    list += text(list.empty() ? "" : ",", variant.name,
                 variant.field ? "" : shapes_text(tuning.shapes));
  }
  return list.empty() ? kPlain : list;
}

Tuning parse_variants(std::string_view list) {
  Tuning tuning;
  if (list == kPlain) return tuning;
  for (std::size_t at = 0; at <= list.size();) {
    const std::string_view word = list.substr(at, list.find(',', at) - at);
    const std::string_view name = word.substr(0, word.find('='));
    const auto* variant = std::ranges::find(kVariants, name, &Variant::name);
    if (variant == kVariants.end() || (variant->field && word != name)) fail_unknown(word);
    const LaunchShapes shapes =
        variant->field ? kLaunchShapes : parse_shapes(word.substr(name.size()));
    tuning = variant->copied(tuning, variant->alone(shapes));
    at += word.size() + 1;
  }
  return tuning;
}

std::optional<Tuning> asked_tuning(const std::optional<std::string>& list) {
  if (list) return parse_variants(*list);
  const char* variable = std::getenv("CUGAT_VARIANTS");
  if (variable == nullptr || *variable == '\0') return std::nullopt;
  try {
    return parse_variants(variable);
  } catch (const Error& error) {
    fail("CUGAT_VARIANTS: ", error.what());
  }
}

Tuning with_rounding_of(Tuning tuning, const Tuning& other) {
  for (const Variant& variant : kVariants) {
    if (variant.changes_rounding) tuning = variant.copied(tuning, other);
  }
  return tuning;
}

}  // namespace cugat
