// Picking, sorting and judging each query's best candidates.
#include <algorithm>

#include "tests/ops/engine_test.h"

namespace cugat::test {
namespace {

class Lists : public EngineTest {
 protected:
  static constexpr Index kQueries = 19, kFirst = 5, kCandidates = 700, kEnd = kFirst + kCandidates;
  using Picks = std::vector<std::pair<float, Index>>;  ///< Minus the score, and the place.

  /// Each query has its own kind of scores: [kCandidates, kQueries].
  static std::vector<float> awkward_scores() {
    std::mt19937 random(2);
    std::vector<float> scores;
    for (Index at = 0; at < kCandidates * kQueries; ++at) {
      const Index row = at / kQueries;
      const auto step = static_cast<float>(row), any = static_cast<float>(random() % 2001) - 1000;
      const std::array odd{0.0F, -0.0F, NAN, -NAN, -INFINITY, -1.0F, 1e-37F, -1e-37F};
      const std::array kinds{any / 7,
                             static_cast<float>(random() % 3),
                             step,
                             -step,
                             1.0F,
                             odd[random() % odd.size()],
                             row % 100 == 3 ? any : NAN,
                             -INFINITY,
                             row % 90 == 0 ? INFINITY : 1 + any * 0x1p-23F};
      scores.push_back(kinds[at % kQueries % kinds.size()]);
    }
    return scores;
  }

  /// One query's column of picks, without the empty slots.
  Picks picks_of(const std::vector<Index>& places, const Numbers& scores, Index query) const {
    Picks picks;
    for (std::size_t at = query; at < places.size(); at += kQueries) {
      if (places[at] >= 0) {
        picks.emplace_back(-scores[at], places[at]);
      } else {
        EXPECT_EQ(places[at], -1);
        EXPECT_EQ(scores[at], -INFINITY);
      }
    }
    return picks;
  }

  PickBest picker(const std::vector<float>& scores, const std::vector<Index>& ranges, Index count) {
    const std::size_t slots = std::size_t{kQueries} * count;
    return {{kQueries, kFirst, kCandidates, put(scores)}, put(ranges), nullptr, count,
            put(std::vector<Index>(slots, -7)),           nans(slots)};
  }
  static std::vector<Index> some_ranges() {
    std::vector<Index> ranges;
    for (Index query = 0; query < 9; ++query) ranges.insert(ranges.end(), {kFirst, kEnd});
    for (Index query = 9; query < 16; ++query) ranges.insert(ranges.end(), {query, 40 * query});
    ranges.insert(ranges.end(), {0, 0, 30, 31, kEnd - 9, kEnd});
    return ranges;
  }
};
CUGAT_ON_EACH_DEVICE(Lists);

TEST_P(Lists, PicksAreTheBestAndTheLowerPlaceWinsATie) {
  const std::vector<float> scores = awkward_scores();
  const std::vector<Index> ranges = some_ranges();
  std::vector<Index> offsets{0};
  for (Index place = 0; place < kEnd; ++place) offsets.push_back(offsets.back() + place % 3);
  for (const auto& [count, seen_only] :
       {std::pair(1, false), {20, true}, {300, false}, {701, true}}) {
    PickBest op = picker(scores, ranges, count);
    if (seen_only) op.row_offsets = put(offsets);
    run(op);
    const std::vector<Index> places = engine().download(op.picks, std::size_t{kQueries} * count);
    const Numbers picked_scores = get(op.picked_scores);
    for (Index query = 0; query < kQueries; ++query) {
      Picks expected;
      for (Index place = ranges[std::size_t{2} * query]; place < ranges[2 * query + 1]; ++place) {
        const float score = scores[(place - kFirst) * kQueries + query];
        if (score > -INFINITY && !(seen_only && place % 3 == 0))
          expected.emplace_back(-score, place);
      }
      std::ranges::sort(expected);
      expected.resize(std::min<std::size_t>(expected.size(), count));
      Picks actual = picks_of(places, picked_scores, query);
      std::ranges::sort(actual);
      EXPECT_EQ(actual, expected) << count << " of query " << query;
    }
  }
}

TEST_P(Lists, PicksComeInTheSameOrderOnAnySchedule) {
  expect_repeatable([&] {
    const PickBest op = picker(awkward_scores(), some_ranges(), 50);
    run(op);
    const std::vector<Index> places = engine().download(op.picks, std::size_t{kQueries} * 50);
    return Numbers(places.begin(), places.end());
  });
}

TEST_P(Lists, SortedPicksComeBestFirstAndThenRunOut) {
  constexpr Index kCount = 110, kPitch = 3;
  const std::vector<float> scores = awkward_scores();
  std::vector<float> spaced(std::size_t{kCount} * kQueries * kPitch, NAN);
  std::vector<Index> picks;
  for (std::size_t at = 0; at < std::size_t{kCount} * kQueries; ++at) {
    picks.push_back(at % 5 == 0 ? -1 : static_cast<Index>(at / kQueries * 37 % kCount));
    spaced[at * kPitch] = scores[at];
  }
  for (const Index top : {1, 20, kCount}) {
    const std::size_t ranks = std::size_t{kQueries} * top;
    const SortPicks op{kQueries,
                       kCount,
                       put(picks),
                       put(spaced),
                       kPitch,
                       top,
                       put(std::vector<Index>(ranks, -7)),
                       nans(ranks)};
    run(op);
    const std::vector<Index> lists = engine().download(op.lists, ranks);
    const Numbers list_scores = get(op.list_scores);
    for (Index query = 0; query < kQueries; ++query) {
      Picks expected, actual;
      for (std::size_t at = query; at < picks.size(); at += kQueries) {
        if (picks[at] >= 0 && scores[at] > -INFINITY) expected.emplace_back(-scores[at], picks[at]);
      }
      std::ranges::sort(expected);
      expected.resize(top, {INFINITY, -1});
      for (std::size_t at = query; at < ranks; at += kQueries)
        actual.emplace_back(-list_scores[at], lists[at]);
      EXPECT_EQ(actual, expected) << top << " of query " << query;
    }
  }
}

TEST_P(Lists, OnlyBarredAndPickedCandidatesAreStruckOut) {
  constexpr Index kPicked = 40;
  float* scores = normal(std::size_t{kCandidates} * kQueries);
  Numbers expected = get(scores);
  const auto struck = [&](Index place, Index query) {
    if (place >= kFirst && place < kEnd) expected[(place - kFirst) * kQueries + query] = -HUGE_VAL;
    return place;
  };
  std::vector<Index> offsets{0}, barred, picks;
  for (Index query = 0; query < kQueries; ++query) {
    for (Index place = 0; query > 0 && place < kEnd + 20; place += 2 * query - 1)
      barred.push_back(struck(place, query));
    offsets.push_back(static_cast<Index>(barred.size()));
  }
  for (Index at = 0; at < kPicked * kQueries; ++at)
    picks.push_back(struck(at % 7 == 0 ? -1 : kFirst + at * 13 % kCandidates, at % kQueries));
  run(StrikeOut{
      {kQueries, kFirst, kCandidates, scores}, {put(offsets), put(barred)}, kPicked, put(picks)});
  EXPECT_EQ(get(scores), expected);
}

TEST_P(Lists, RecallAndNdcgAreMeansOverTheQueries) {
  constexpr Index kJudged = 1100, kBlock = 24, kPlaces = 61;
  for (const Index top : {7, 25}) {
    std::vector<Index> lists(std::size_t{1} * round_up(kJudged, kBlock) * top, -1), offsets{0},
        held_out;
    double recall = 0, ndcg = 0;
    for (Index query = 0; query < kJudged; ++query) {
      const Index wanted = 1 + query % 30;  // The even places below twice this.
      for (Index at = 0; at < wanted; ++at) held_out.push_back(2 * at);
      offsets.push_back(static_cast<Index>(held_out.size()));
      double ideal = 0;
      for (Index rank = 0; rank < std::min(wanted, 20); ++rank) ideal += 1 / std::log2(rank + 2);
      for (Index rank = 0; rank < std::min(top, query % 29); ++rank) {
        const Index place = (query + 11 * rank) % kPlaces;
        lists[(query / kBlock * top + rank) * kBlock + query % kBlock] = place;
        if (rank >= 20 || place % 2 == 1 || place >= 2 * wanted) continue;
        recall += 1.0 / wanted / kJudged;
        ndcg += 1 / std::log2(rank + 2) / ideal / kJudged;
      }
    }
    expect_repeatable([&] {
      const JudgeLists op{kJudged,
                          kBlock,
                          top,
                          put(lists),
                          {put(offsets), put(held_out)},
                          kJudgedRanks,
                          put(std::vector<RunState>(1))};
      run(op);
      const RunState state = engine().download(op.state, 1).front();
      EXPECT_NEAR(state.recall, recall, 1e-7);
      EXPECT_NEAR(state.ndcg, ndcg, 1e-7);
      return Numbers{state.recall, state.ndcg};
    });
  }
}

}  // namespace
}  // namespace cugat::test
