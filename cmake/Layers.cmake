# Dependencies point one way. Each folder below may include itself, the public headers and the folders
# named after it; any other include fails the build. Included, this file adds the target cugat_layers,
# which runs the same file as a script.
set(layers
  "include/cugat"
  "kernels/base"
  "kernels/cpu   kernels/base"
  "kernels/cuda  kernels/base tests/emulator" # The last only under CUGAT_EMULATED.
  "host/io       kernels/base"
  "host/graph    kernels/base"
  "host/data     kernels/base host/io"
  "host/model    kernels/base host/io"
  "host/config   kernels/base host/io host/data host/model"
  "host/batches  kernels/base host/io host/model"
  "host/tasks    kernels/base host/io host/model host/config host/batches"
  "host/infer    kernels/base host/io host/data host/model host/batches host/tasks"
  "host/train    kernels/base host/io host/data host/model host/config host/batches host/tasks host/infer"
  "host/report   kernels/base host/io host/data host/model host/config host/batches host/tasks"
  "host/api      kernels/base host/io host/data host/model host/config host/tasks host/train host/report"
  "host/autotune kernels/base host/io host/train"
  "host/cli      kernels/base host/io host/data host/config host/report host/api host/autotune")

if(NOT CMAKE_SCRIPT_MODE_FILE)
  add_custom_target(cugat_layers COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR}
                                         -P ${CMAKE_CURRENT_LIST_FILE} VERBATIM)
  return()
endif()

foreach(layer IN LISTS layers)
  separate_arguments(allowed UNIX_COMMAND "${layer} cugat")
  list(GET allowed 0 folder)
  list(JOIN allowed "|" pattern)
  file(GLOB_RECURSE files RELATIVE ${ROOT} ${ROOT}/${folder}/*)
  foreach(file IN LISTS files)
    file(STRINGS ${ROOT}/${file} includes REGEX "^#include \"")
    list(FILTER includes EXCLUDE REGEX "\"(${pattern})/")
    if(includes)
      message(SEND_ERROR "${file} goes against cmake/Layers.cmake: ${includes}")
    endif()
  endforeach()
endforeach()
