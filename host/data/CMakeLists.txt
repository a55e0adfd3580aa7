add_library(cugat_data STATIC load.cpp matrices.cpp planetoid.cpp synthetic.cpp validate.cpp)
target_link_libraries(cugat_data PUBLIC cugat_core PRIVATE cugat_io)
