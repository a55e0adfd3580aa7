// How settings and results are spelled, in flags, in JSON and for people.
#pragma once

#include <algorithm>
#include <array>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "cugat/trainer.h"
#include "host/cli/statistics.h"

namespace cugat::cli {

template <class Enum, std::size_t Size>
using Spellings = std::array<std::pair<std::string_view, Enum>, Size>;

inline constexpr Spellings<Device, 3> kDevices{
    {{"auto", Device::automatic}, {"cuda", Device::cuda}, {"cpu", Device::cpu}}};
inline constexpr Spellings<Projection, 3> kProjections{{{"auto", Projection::automatic},
                                                        {"cublas", Projection::cublas},
                                                        {"sparse", Projection::sparse}}};
inline constexpr Spellings<Kernels, 2> kKernels{
    {{"fused", Kernels::fused}, {"staged", Kernels::staged}}};
inline constexpr Spellings<Attention, 3> kAttentions{
    {{"learned", Attention::learned}, {"const", Attention::constant}, {"gcn", Attention::gcn}}};
inline constexpr Spellings<Normalization, 3> kNormalizations{{{"rows", Normalization::rows},
                                                              {"standard", Normalization::standard},
                                                              {"none", Normalization::none}}};
inline constexpr Spellings<std::string_view, 5> kPresets{{{"cora", "cora"},
                                                          {"citeseer", "citeseer"},
                                                          {"pubmed", "pubmed"},
                                                          {"ppi", "ppi"},
                                                          {"gcn", "gcn"}}};
inline constexpr Spellings<Task, 3> kTasks{{{"classes", Task::classes},
                                            {"multilabel", Task::multilabel},
                                            {"regression", Task::regression}}};

template <class Enum, std::size_t Size>
std::string spell(const Spellings<Enum, Size>& spellings, Enum value) {
  return std::string(
      std::ranges::find(spellings, value, &std::pair<std::string_view, Enum>::second)->first);
}

// As --hidden, --heads and --hops take them.
std::string spell_sizes(const std::vector<Index>& sizes);
std::string spell_hops(int hops);

/// "accuracy", "micro-F1" or "R^2".
std::string metric_name(Task task);
/// "84.4%" for accuracy, else "0.973". `extra_digits` adds precision.
std::string format_metric(Task task, double value, int extra_digits = 0);

// One line each.
std::string describe(const Dataset& dataset);
std::string describe(const SplitSizes& split);
std::string describe(const Preprocessing& preprocessing);
std::string describe(const DeviceInfo& device);
std::string describe(Task task, const Metrics& metrics);
std::string describe_architecture(const Recipe& recipe);
std::string describe_training(const Recipe& recipe);

/// `value` as valid UTF-8 with '?' for each character that would steer a terminal or reorder text.
std::string printable(std::string_view value);

}  // namespace cugat::cli
