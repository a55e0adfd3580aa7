// The options whose value is not just one member of the settings.
#pragma once

#include "host/config/option.h"

namespace cugat {

/// On the command line, links are one more task.
Field task_field();
Field column_kinds_field();
/// It may be "all".
Field split_index_field();
/// It may be "all".
Field hops_field();
Field class_weights_field();

/// If only one of the paper's `hidden` and `heads` is given, the other follows it to the new depth.
/// In the general model, the width is rounded up to a multiple of new heads.
Field hidden_field();
Field heads_field();
/// The general model's columns over all heads.
Field width_field();
/// To give it either way ends the trial of both.
Field label_inputs_field();
/// One number serves any depth. Several give the general model its depth.
Field fanout_field();
/// The paper's three rates. In the general model it is the rate after each block, and only caps
/// those three, so that 0 still turns all dropout off.
Field dropout_field();

}  // namespace cugat
