file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(cugat_autotune STATIC ${sources})
target_link_libraries(cugat_autotune PUBLIC cugat_train PRIVATE cugat_io)
