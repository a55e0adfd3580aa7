// The default recipes of links. docs/links.md gives the reasons.
#pragma once

#include "cugat/trainer.h"

namespace cugat {

/// `links` are the data's training links.
Decoder usual_decoder(const Dataset& dataset, std::int64_t links);

/// Sets all that depends on the decoder.
void suit_links(Recipe& recipe, Decoder decoder, const Dataset& dataset, std::int64_t links);

}  // namespace cugat
