// Checking the options of a load, and completing them from a model's encoding.
#pragma once

#include "cugat/dataset.h"
#include "host/data/columns/edge_cells.h"
#include "host/data/encoding.h"
#include "host/data/formats/manifest.h"
#include "host/data/read_options.h"
#include "host/data/source.h"

namespace cugat {

/// LoadOptions::encoding, less what it says of labels and splits if the options choose another
/// level.
Encoding earlier_encoding(const LoadOptions& options);

/// Fills the options that are unset from the earlier encoding. The readers replay its columns.
ReadOptions with_earlier(const LoadOptions& asked, const Encoding& earlier);

/// How a converted folder's data was read, less what does not hold at `level`.
Encoding stored_encoding(const Manifest& manifest, std::optional<Level> level);

/// As with_earlier, for a folder of arrays. Where there is no earlier encoding, its own fills them.
ReadOptions with_stored(const std::filesystem::path& folder, const LoadOptions& options,
                        const Encoding& earlier);

/// An option that the layout or the level has no use for is an error, never passed over.
void check_options(const Source& source, const LoadOptions& options, std::optional<Level> level);

/// Only the files show whether the edges have columns.
void check_cell_options(const Source& source, const LoadOptions& options, const EdgeCells& cells);

}  // namespace cugat
