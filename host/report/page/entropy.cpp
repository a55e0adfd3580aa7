#include <algorithm>
#include <array>
#include <cmath>

#include "host/io/strings.h"
#include "host/model/lists.h"
#include "host/report/page/cards.h"
#include "host/report/page/chart.h"
#include "kernels/base/runtime/fail.h"

namespace cugat {
namespace {

constexpr std::string_view kTitle = "Attention entropy against uniform";
constexpr double kBoxesLeft = 104, kBoxesRight = kPictureWidth - 74, kBoxesTop = 22;
constexpr std::array kQuantiles{0.05, 0.25, 0.5, 0.75, 0.95};

struct Head {
  std::string name;
  double mean = 0;                                    ///< In bits.
  std::array<double, kQuantiles.size()> quantiles{};  ///< Of entropy / uniform entropy, by node.
};

Head measure_head(const Report& report, const std::vector<Index>& nodes, std::size_t layer,
                  std::size_t head) {
  const Csr& graph = report.prediction.graph;
  Head measured{.name = text("layer ", layer, ", head ", head)};
  std::vector<double> shares;
  shares.reserve(nodes.size());
  for (const Index node : nodes) {
    // GCN's weights do not sum to 1, so this is the entropy of weight / sum.
    double sum = 0, weighted_logs = 0;
    for (const Index edge : edges_of(graph, node)) {
      const float weight = report.head_weights(layer, edge)[head];
      sum += weight;
      if (weight > 0) weighted_logs += weight * std::log2(weight);
    }
    const double bits = sum > 0 ? std::max(0.0, std::log2(sum) - weighted_logs / sum) : 0.0;
    measured.mean += bits / static_cast<double>(nodes.size());
    shares.push_back(std::min(1.0, bits / std::log2(row_length(graph, node))));
  }
  for (std::size_t i = 0; i < kQuantiles.size(); ++i) {
    const auto at =
        shares.begin() + std::lround(kQuantiles[i] * static_cast<double>(nodes.size() - 1));
    std::ranges::nth_element(shares, at);
    measured.quantiles[i] = *at;
  }
  return measured;
}

Html box(const Head& head, const Axis& x, double y) {
  const auto [least, lower_quartile, median, upper_quartile, most] = head.quantiles;
  return html(R"(<g class="head"><text class="end" x="{1}" y="{0:.1f}">{2}</text>)"
              R"(<path class="whisker" d="M{3:.1f} {0:.1f}H{7:.1f}"/>)"
              R"(<path class="box" d="M{4:.1f} {0:.1f}H{6:.1f}"/>)"
              R"(<circle class="median" cx="{5:.1f}" cy="{0:.1f}" r="3.5"/>)"
              R"(<text class="end ink" x="{8}" y="{0:.1f}">{9:.3f}</text></g>)",
              y, kBoxesLeft - 10, head.name, x(least), x(lower_quartile), x(median),
              x(upper_quartile), x(most), kPictureWidth - 2, head.mean);
}

}  // namespace

Html entropy(const Report& report) {
  const Csr& graph = report.prediction.graph;
  std::vector<Index> nodes = in_order(graph.nodes());
  std::erase_if(nodes, [&](Index node) { return row_length(graph, node) <= 1; });
  if (nodes.empty()) return card(kTitle, "No node has more than one edge to weigh.", {});
  double uniform = 0;
  for (const Index node : nodes) uniform += std::log2(row_length(graph, node));
  uniform /= static_cast<double>(nodes.size());

  std::vector<Head> heads;
  double least = 0.998;
  for (std::size_t layer = 0; layer < report.heads.size(); ++layer) {
    for (Index head = 0; head < report.heads[layer]; ++head) {
      heads.push_back(measure_head(report, nodes, layer, head));
      least = std::min(least, heads.back().quantiles.front());
    }
  }

  const auto rows = static_cast<double>(heads.size());
  const double row_height = std::clamp(220 / rows, 16.0, 28.0);
  const double bottom = std::round(kBoxesTop + rows * row_height);
  const Axis x(least, 1, kBoxesLeft, kBoxesRight);
  Html picture = horizontal_axis(x, kBoxesTop, bottom, "share of the uniform entropy");
  picture += html(R"(<path class="mark" d="M{0} {1}V{2}"/>)"
                  R"(<text class="middle" x="{0}" y="{3}">uniform</text>)"
                  R"(<text class="end" x="{4}" y="{3}">bits</text>)",
                  kBoxesRight, kBoxesTop - 4, bottom, kBoxesTop - 12, kPictureWidth - 2);
  for (std::size_t row = 0; row < heads.size(); ++row) {
    picture += box(heads[row], x, kBoxesTop + (static_cast<double>(row) + 0.5) * row_height);
  }
  return picture_card(
      kTitle,
      fmt::format("Further left, a head favours fewer neighbours. Median, quartiles and "
                  "5% to 95% of {}; equal weights average {:.3f} bits.",
                  counted(std::ssize(nodes), "connected node"), uniform),
      bottom + 44, picture);
}

}  // namespace cugat
