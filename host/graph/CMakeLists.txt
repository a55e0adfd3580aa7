add_library(cugat_graph STATIC convert.cpp)
target_link_libraries(cugat_graph PUBLIC cugat_base)
