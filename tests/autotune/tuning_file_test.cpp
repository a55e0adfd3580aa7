#include "kernels/base/runtime/tuning_file.h"

#include "host/autotune/autotune.h"
#include "host/autotune/child.h"
#include "kernels/base/runtime/engine.h"
#include "kernels/base/runtime/variants.h"
#include "tests/support/files.h"

namespace cugat {
namespace {

class TuningFile : public testing::Test {
 protected:
  TuningFile() {
    setenv("XDG_CACHE_HOME", cache.path().c_str(), 1);
    unsetenv("CUGAT_VARIANTS");
  }

  void write(const std::string& bytes) const { std::ofstream(tuning_path(card)) << bytes; }

  const test::TemporaryFolder cache;
  const Card card = autotune::find_gpu().card;
  const std::string list = "async_gathers,unforked_validation,shapes=64:16:256/2000/128:32:512";
  const Tuning tuning = parse_variants(list);
};

TEST(Variants, EachHasAFieldOfItsOwnAndReadsBack) {
  const LaunchShapes shapes{{{0, 32, 1, 64}, {kLaunchShapes[1].max_edges, 64, 65536, 65536}}};
  Tuning all;
  for (const Variant& variant : kVariants) {
    const Tuning alone = variant.alone(shapes);
    EXPECT_EQ(std::ranges::count_if(kVariants, [&](auto& each) { return each.is_on(alone); }), 1);
    EXPECT_EQ(parse_variants(variant_list(alone)), alone) << variant.name;
    all = variant.copied(all, alone);
  }
  EXPECT_EQ(all, (Tuning{true, true, true, true, true, false, true, true, shapes}));
  EXPECT_EQ(parse_variants(variant_list(all)), all);
  EXPECT_EQ(variant_list(with_rounding_of({}, all)),
            "tensor_tiles,cublas_products,shapes=32:1:64/0/64:65536:65536");
}

TEST(Variants, AMistakeIsNamed) {
  for (const char* list : {"", "fast", "async_gathers,", "async_gathers=1", "plain,async_gathers"})
    EXPECT_ERROR(parse_variants(list), "there is no variant");
  for (const char* list : {"shapes", "shapes=256:32:2048", "shapes=64:16:256/9/64:16:256x",
                           "shapes=64:16:256/99999999999/64:16:256"})
    EXPECT_ERROR(parse_variants(list), "expected a variant such as shapes=256:32:2048/262144/");
  for (const char* shape : {"16:16:256/9", "96:16:256/9", "512:16:256/9", "64:0:256/9",
                            "64:300:256/9", "64:16:63/9", "64:16:65537/9", "64:16:256/-1"})
    EXPECT_ERROR(parse_variants("shapes=" + std::string(shape) + "/64:16:256"), "out of range");
  EXPECT_ERROR(parse_variants("shapes=64:16:256/9/0:16:256"), "out of range");
}

TEST_F(TuningFile, ServesOnlyItsCardDriverAndBuild) {
  EXPECT_EQ(read_tuning_file(card), std::nullopt);
  autotune::store(card, tuning);
  EXPECT_EQ(read_tuning_file(card), tuning);
  EXPECT_THAT(tuning_path(card).string(), testing::HasSubstr(kKernelBuild));

  std::array others{card, card, card};
  others[0].name = "../another card";
  others[1].driver = "999.1";
  others[2].multiprocessors += 1;
  for (const Card& other : others) {
    EXPECT_EQ(tuning_path(other).parent_path(), cache / "cugat/tuning");
    std::filesystem::copy_file(tuning_path(card), tuning_path(other));
    EXPECT_EQ(read_tuning_file(other), std::nullopt);
  }
}

TEST_F(TuningFile, ADamagedOneIsNotRead) {
  autotune::store(card, tuning);
  const std::string whole = tuning_file_text(card, tuning);
  for (std::size_t size = 0; size < whole.size(); ++size) {
    write(whole.substr(0, size));
    EXPECT_EQ(read_tuning_file(card), std::nullopt) << size;
  }
  Tuning wild = tuning;
  wild.shapes.back().block_threads = 1024;
  for (const std::string& bytes :
       {whole + whole, whole + std::string(1 << 20, '\n'), tuning_file_text(card, wild)}) {
    write(bytes);
    EXPECT_EQ(read_tuning_file(card), std::nullopt);
  }
}

TEST_F(TuningFile, EveryEngineOfAProcessTakesItAndLooksOnlyOnce) {
  const auto engines = [&] {
    const auto borrowed = [] {
      return variant_list(dynamic_cast<Engine&>(*cuda_backend({.use_stream = true})).tuning());
    };
    const std::string first = borrowed();
    std::filesystem::remove(tuning_path(card));
    return first + ' ' + borrowed() + ' ' + variant_list(cuda_engine({})->tuning()) + ' ' +
           variant_list(cuda_engine({.variants = "tensor_tiles"})->tuning());
  };
  autotune::store(card, tuning);
  EXPECT_EQ(autotune::in_child(engines, 600).text,
            list + ' ' + list + ' ' + list + " tensor_tiles");
  autotune::store(card, tuning);
  setenv("CUGAT_VARIANTS", "plain", 1);
  EXPECT_EQ(autotune::in_child(engines, 600).text, "plain plain plain tensor_tiles");
}

}  // namespace
}  // namespace cugat
