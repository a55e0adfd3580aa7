// Holding out the newest links. A link is as old as its first edge, and a self loop is in no part.
#include <limits>
#include <tuple>

#include "host/data/splits/splits.h"
#include "host/data/times.h"

namespace cugat {
namespace {

/// The shares of the links that come before validation, and before the test.
constexpr double kBeforeValidation = 0.85, kBeforeTest = 0.9;
constexpr double kNever = std::numeric_limits<double>::infinity();

/// The edges, but for self loops, grouped by their two nodes.
class TimedLinks {
 public:
  explicit TimedLinks(const Dataset& dataset) {
    const Coo& edges = dataset.edges;
    make_room(edges_, edges.sources.size());
    for (Index edge = 0; edge < std::ssize(edges.sources); ++edge) {
      const auto [low, high] = std::minmax(edges.sources[edge], edges.targets[edge]);
      if (low != high) edges_.push_back({{low, high}, dataset.edge_times[edge], edge});
    }
    std::sort(edges_.begin(), edges_.end(), [](const Edge& one, const Edge& two) {
      return std::tie(one.ends, one.time) < std::tie(two.ends, two.time);
    });
  }

  struct Edge {
    std::pair<Index, Index> ends;
    double time;
    Index row;
  };
  /// One link's edges, the oldest first.
  using Link = std::span<const Edge>;

  void for_each(const auto& visit) const {
    for (auto first = edges_.begin(), last = first; first != edges_.end(); first = last) {
      while (last != edges_.end() && last->ends == first->ends) ++last;
      visit(Link(first, last));
    }
  }

 private:
  std::vector<Edge> edges_;
};

std::optional<Periods> periods_of_links(const TimedLinks& links) {
  std::vector<double> ages;
  links.for_each([&](TimedLinks::Link link) { append(ages, link[0].time); });
  return choose_periods(std::move(ages), kBeforeValidation, kBeforeTest);
}

/// The part that the files give a link: the last of those of its oldest edges.
Split given_part(TimedLinks::Link link, std::span<const Split> given) {
  Split part = Split::train;
  for (const TimedLinks::Edge& edge : link) {
    if (edge.time == link[0].time) part = std::max(part, given[edge.row]);
  }
  return part;
}

void note_repeats(std::int64_t repeats, Dataset& dataset) {
  if (repeats == 0) return;
  note(dataset.notes, "left ", counted(repeats, "edge"),
       " out of the split, as later repeats of training links");
}

}  // namespace

std::optional<Periods> choose_periods(std::vector<double> times, double before_validation,
                                      double before_test) {
  std::ranges::sort(times);
  std::vector<Index> changes;
  for (Index at = 1; at < std::ssize(times); ++at) {
    if (times[at] != times[at - 1]) append(changes, at);
  }
  if (changes.size() < 2) return std::nullopt;
  const auto nearest = [&](auto first, auto last, double share) {
    const double wanted = share * static_cast<double>(times.size());
    return std::ranges::min_element(first, last, {},
                                    [&](Index at) { return std::abs(at - wanted); });
  };
  const auto test = nearest(changes.begin() + 1, changes.end(), before_test);
  return Periods{times[*nearest(changes.begin(), test, before_validation)], times[*test]};
}

void make_time_split(Reading& reading) {
  Dataset& dataset = reading.dataset;
  const TimeEncoding& encoding = reading.encoding.times;
  const TimedLinks links(dataset);
  const std::optional<Periods> chosen = periods_of_links(links);
  if (!chosen && !reading.earlier.has_task()) {
    fail("to be split by time, the links need at least 3 different times in ",
         quote(encoding.column), ", but they have fewer; --time-column none splits them at random");
  }
  const Periods periods = chosen.value_or(Periods{});
  std::vector<Split>& split = dataset.edge_split;
  split.assign(dataset.edge_times.size(), Split::none);
  std::int64_t repeats = 0;
  links.for_each([&](TimedLinks::Link link) {
    const Split part = periods.part_at(link[0].time);
    for (const TimedLinks::Edge& edge : link) {
      const bool repeats_later = part == Split::train && edge.time >= periods.validation;
      split[edge.row] = repeats_later ? Split::none : part;
      if (repeats_later) ++repeats;
    }
  });
  // A folder has no times of its unlinked pairs, and keeps their parts.
  for (const double time : reading.edges.unlinked_times)
    append(dataset.unlinked_split, periods.part_at(time));
  if (!chosen)
    return note(dataset.notes, "held out no links, as they have too few different times");

  const auto count = [&](Split part) { return std::ranges::count(split, part); };
  note(dataset.notes, "the edges have no split, so made one by their times in ",
       quote(encoding.column), ": ", count(Split::train), " training edges, ",
       count(Split::validation), " for validation from ",
       describe_time(periods.validation, encoding), " and ", count(Split::test),
       " for the test from ", describe_time(periods.test, encoding),
       reading.source.layout == Layout::tables ? "; see --time-column" : "");
  note_repeats(repeats, dataset);
}

bool unify_by_time(Dataset& dataset, const TimeEncoding& encoding) {
  const TimedLinks links(dataset);
  const std::vector<Split>& given = dataset.edge_split;
  double last_trained = -kNever, first_held_out = kNever;
  links.for_each([&](TimedLinks::Link link) {
    if (given_part(link, given) == Split::train) {
      last_trained = std::max(last_trained, link[0].time);
    } else {
      first_held_out = std::min(first_held_out, link[0].time);
    }
  });
  if (first_held_out < last_trained) {
    note(dataset.notes, "the split is not by time, so the score may flatter: in ",
         quote(encoding.column), ", a held-out link is from ",
         describe_time(first_held_out, encoding), " and a training link from ",
         describe_time(last_trained, encoding));
    return false;
  }

  std::vector<Split> split(given.size(), Split::none);
  std::int64_t repeats = 0, moved = 0, blank = 0;
  links.for_each([&](TimedLinks::Link link) {
    const Split part = given_part(link, given);
    for (const TimedLinks::Edge& edge : link) {
      const Split own = given[edge.row];
      if (part == Split::train && (own > Split::train || edge.time > first_held_out)) {
        ++repeats;
        continue;
      }
      split[edge.row] = part;
      if (own == Split::none && part == Split::train) ++blank;
      if (own != Split::none && own != part) ++moved;
    }
  });
  dataset.edge_split = std::move(split);
  note(dataset.notes, "took ", quote(encoding.column),
       " as the times of the links, which the split follows");
  if (blank > 0)
    note(dataset.notes, "took ", counted(blank, "edge"), " with no split for training");
  if (moved > 0)
    note(dataset.notes, "moved ", counted(moved, "edge"),
         " to the part of their link's first edge");
  note_repeats(repeats, dataset);
  return true;
}

}  // namespace cugat
