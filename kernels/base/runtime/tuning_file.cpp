#include "kernels/base/runtime/tuning_file.h"

#include <fstream>
#include <locale>

#include "kernels/base/runtime/fail.h"
#include "kernels/base/runtime/user_cache.h"
#include "kernels/base/runtime/variants.h"

namespace cugat {
namespace {

constexpr std::streamsize kMaxTuningFileBytes = 4096;

/// All that comes before the list of variants.
std::string tuning_heading(const Card& card) {
  return text("card ", card_title(card), "\ndriver ", card.driver, "\nbuild ", kKernelBuild,
              "\nvariants ");
}

}  // namespace

std::string card_title(const Card& card) {
  return text(card.name, ", sm_", card.architecture, ", ", card.multiprocessors, " SMs");
}

std::filesystem::path tuning_path(const Card& card) {
  const std::filesystem::path folder = user_cache("tuning");
  if (folder.empty()) return {};
  std::string name;
  for (const char each : text(card_title(card), ' ', card.driver, ' ', kKernelBuild)) {
    if (each == '.' || std::isalnum(each, std::locale::classic())) {
      name += each;
    } else if (!name.ends_with('-')) {
      name += '-';
    }
  }
  return folder / (name + ".txt");
}

std::string tuning_file_text(const Card& card, const Tuning& tuning) {
  return tuning_heading(card) + variant_list(tuning) + '\n';
}

std::optional<Tuning> read_tuning_file(const Card& card) {
  const std::filesystem::path path = tuning_path(card);
  if (std::error_code ignored; !std::filesystem::is_regular_file(path, ignored)) return {};
  std::string held(kMaxTuningFileBytes, '\0');
  held.resize(std::ifstream(path).read(held.data(), kMaxTuningFileBytes).gcount());
  // The last line's end shows that the file was not cut short.
  const std::string heading = tuning_heading(card);
  if (!held.starts_with(heading) || !held.ends_with('\n')) return {};
  held.pop_back();
  try {
    return parse_variants(held.substr(heading.size()));
  } catch (const Error&) {
    return {};
  }
}

}  // namespace cugat
