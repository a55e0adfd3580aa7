// A citation-like graph: papers use their topic's words, and cite well-cited papers of their topic.
#include <set>

#include "host/data/formats/layouts.h"
#include "host/data/labels.h"
#include "host/data/matrices.h"
#include "host/data/random.h"

namespace cugat {
namespace {

constexpr Index kNodes = 1000;
constexpr Index kTopics = 5;
constexpr Index kWords = 300;
constexpr Index kWordsPerPaper = 10;
constexpr Index kTopicWordPercent = 30;
constexpr Index kSameTopicPercent = 80;
constexpr Index kSyntheticTrainNodes = 100;
constexpr Index kSyntheticValidationNodes = 300;

void add_words(Features& features, Index topic, PortableRandom& random) {
  constexpr Index kTopicWords = kWords / kTopics;
  std::set<Index> words;
  while (std::ssize(words) < kWordsPerPaper) {
    const bool on_topic = random.percent(kTopicWordPercent);
    words.insert(on_topic ? topic * kTopicWords + random.below(kTopicWords) : random.below(kWords));
  }
  for (const Index word : words) append_entry(word, 1, features);
  end_row(features);
}

}  // namespace

void make_synthetic(Dataset& dataset) {
  dataset = {.name = "synthetic",
             .edges = {.nodes = kNodes},
             .features = empty_matrix(kWords, /*sparse=*/true),
             .notes = {"synthetic is generated data: its accuracy says nothing about real graphs"}};
  dataset.class_names = numbered_names(kTopics);

  PortableRandom random(0);
  // A paper is listed once, and again for each citation, so the well-cited gather more.
  std::array<std::vector<Index>, kTopics> citable;
  for (Index paper = 0; paper < kNodes; ++paper) {
    const Index topic = paper % kTopics;
    dataset.labels.push_back(topic);
    add_words(dataset.features, topic, random);
    for (Index left = paper < kTopics ? 0 : 1 + random.below(3); left > 0; --left) {
      std::vector<Index>& pool =
          citable[random.percent(kSameTopicPercent) ? topic : random.below(kTopics)];
      const Index cited = pool[random.below(pool.size())];
      pool.push_back(cited);
      dataset.edges.sources.push_back(paper);
      dataset.edges.targets.push_back(cited);
    }
    citable[topic].push_back(paper);
  }

  dataset.split.resize(kSyntheticTrainNodes, Split::train);
  dataset.split.resize(kSyntheticTrainNodes + kSyntheticValidationNodes, Split::validation);
  dataset.split.resize(kNodes, Split::test);
}

}  // namespace cugat
