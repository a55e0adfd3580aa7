add_library(cugat_core STATIC ../host/support/limits.cpp ../host/graph/check.cpp ../host/graph/convert.cpp)
