// A small random database, for the tests of models of related tables.
#pragma once

#include "cugat/database.h"

namespace cugat::test {

struct ToyDatabase {
  bool dated = true;
  int event_tables = 1;  ///< Each refers to the customers and to the goods.
  Index events = 150;
};

/// Customers that refer to each other, goods with many sparse features, groups with none, and
/// orders. With times, a table of questions has the labels; with none, the customers do.
Dataset make_database(const ToyDatabase& toy = {});

}  // namespace cugat::test
