// The table of options, whatever it holds.
#include <random>
#include <set>

#include "gtest/gtest.h"
#include "host/config/given_options.h"
#include "host/config/presets.h"
#include "tests/support/files.h"

namespace cugat::test {
namespace {

Json stored_values(const TrainOptions& options) {
  return values_of(options, Level{},
                   [](const Option& option) { return option.rules.stored != Stored::no; });
}

/// Some value that the option takes.
std::string some_word(const Option& option, std::mt19937& random) {
  const std::vector<std::string_view> choices = split(option.type.placeholder, "|");
  std::vector<std::string> words{"true", "false", "0.25", "0.5", "4", "8", "all"};
  words.insert(words.end(), choices.begin(), choices.end());
  std::erase_if(words, [&](const std::string& word) { return option.type.parse(word).is_null(); });
  return words.at(random() % words.size());
}

TEST(OptionTable, NamesDifferWithinACommandAndEachHasHelp) {
  for (const Command command : {kTrain, kPredict, kInfo, kConvert, kAutotune}) {
    std::set<std::string> names;
    for (const Option& option : all_options()) {
      if (!option.is_for(command)) continue;
      EXPECT_TRUE(names.insert(option.name).second) << option.name;
      EXPECT_STRNE(option.help, "") << option.name;
    }
  }
}

TEST(OptionTable, WhatACheckpointStoresComesBackAsItWas) {
  std::mt19937 random(5);
  int tried = 0;
  for (int trial = 0; trial < 400; ++trial) {
    const Recipe start = preset(trial % 2 == 0 ? "general" : "ppi");
    Options words;
    for (const Option& option : all_options()) {
      if (option.is_for(kTrain) && option.rules.stored != Stored::no && option.suits(start) &&
          random() % 5 == 0)
        words.emplace_back(option.name, some_word(option, random));
    }
    TrainOptions options;
    try {
      const GivenOptions given(kTrain, words);
      options = given.over(cugat::Settings{}).train;
      options.recipe = given.over(start);
    } catch (const UsageError&) {
      continue;  // They contradict one another.
    }
    ++tried;
    TrainOptions restored;
    if (start.blocks) restored.recipe.blocks.emplace();
    set_values(Json::parse(stored_values(options).dump()), restored);
    ASSERT_EQ(stored_values(restored), stored_values(options));
    EXPECT_NO_THROW(check_ranges(restored, Level{}));
  }
  EXPECT_GT(tried, 200);
}

TEST(OptionTable, KnowsWhatWasGivenEvenIfThatIsTheDefault) {
  const GivenOptions given(kTrain,
                           {{"lr", "0.005"}, {"split-seed", "0"}, {"no_baselines", "true"}});
  EXPECT_TRUE(given.has("lr") && !given.has("l2"));
  EXPECT_EQ(given.over(preset("general")).learning_rate, 0.005F);
  const cugat::Settings settings = given.over(cugat::Settings{});
  EXPECT_EQ(settings.load.split_seed, 0U);
  EXPECT_EQ(settings.baselines, false);
}

TEST(OptionTable, AnOppositeThatIsFalseAsksForNothing) {
  const GivenOptions given(kTrain, {{"undirected", "false"}, {"no_residual", "false"}});
  EXPECT_FALSE(given.has("directed") || given.has("residual"));
}

TEST(OptionTable, ChecksTheRangesOfARecipeFromCpp) {
  EXPECT_ERROR(check_ranges({.recipe = {.fanout = {2, 2}, .batch_size = -1}}, Level{}),
               "--batch-size needs");
  EXPECT_ERROR(check_ranges({.recipe = {.l2 = NAN}}, Level{}), "--l2 needs");
}

TEST(OptionTable, RefusesWhatACommandLacks) {
  EXPECT_ERROR(GivenOptions(kInfo, {{"lr", "1"}}), "unexpected option 'lr'");
  EXPECT_ERROR(GivenOptions(kTrain, {{"self_loops", "true"}}), "unexpected option");
  EXPECT_ERROR(GivenOptions(kTrain, {{"", "true"}}), "unexpected option");
  EXPECT_ERROR(GivenOptions(kTrain, {{"tune", "yes"}}), "--tune needs true or false");
}

}  // namespace

}  // namespace cugat::test
