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
  "host/reasons  kernels/base host/io host/data host/model host/batches host/tasks host/infer host/report"
  "host/api      kernels/base host/io host/data host/model host/config host/tasks host/infer host/train host/report host/reasons"
  "host/autotune kernels/base host/io host/train"
  "host/cli      kernels/base host/io host/data host/config host/report host/api host/autotune")

# These rows narrow those of the folders around them. Each may also include the headers that lie
# directly in host/data.
list(APPEND layers
  "host/data/columns kernels/base host/io"
  "host/data/splits  kernels/base host/io"
  "host/data/tables  kernels/base host/io host/data/columns"
  "host/data/formats kernels/base host/io host/data/columns"
  "host/data/molecules kernels/base host/io host/data/columns host/data/tables"
  "host/data/database kernels/base host/io host/data/columns host/data/splits host/data/tables host/data/formats")
# A Python import counts as an include of its module.
list(APPEND layers
  "python/binding       kernels/base kernels/cpu"
  "python/trainer       kernels/base host"
  "python/cugat/_ops"
  "python/cugat/nn      python/cugat/_ops"
  "python/cugat/_loader python/cugat/_ops"
  "python/cugat/_model  python/cugat/_ops python/cugat/_files"
  "python/cugat/_fit    python/cugat/_model python/cugat/_files python/cugat/_library")
# Model.predict and `inputs` are documented methods, and import what they need of `fit` when called.
set(also_in_python/cugat/_model/__init__.py "|python/cugat/_fit")
set(also_in_python/cugat/_model/_table_model.py "|python/cugat/_fit")

if(NOT CMAKE_SCRIPT_MODE_FILE)
  add_custom_target(cugat_layers COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR}
                                         -P ${CMAKE_CURRENT_LIST_FILE} VERBATIM)
  return()
endif()

# Sets `includes` to the package's modules that a Python file imports, each as an include's path.
function(read_imports file)
  file(STRINGS ${file} lines REGEX "^ *(from|import) cugat($|[ .])")
  list(TRANSFORM lines REPLACE " *#.*" "")
  list(TRANSFORM lines REPLACE "^ *(from|import) cugat\\.([A-Za-z_0-9]+).*" "\\2")
  list(TRANSFORM lines REPLACE "^ *from cugat import " "")
  string(REPLACE ", " ";" modules "${lines}")
  list(TRANSFORM modules REPLACE "^(.+)$" "\"python/cugat/\\1/\"")
  set(includes ${modules} PARENT_SCOPE)
endfunction()

foreach(layer IN LISTS layers)
  separate_arguments(allowed UNIX_COMMAND "${layer} cugat")
  list(GET allowed 0 folder)
  list(JOIN allowed "|" pattern)
  file(GLOB_RECURSE files RELATIVE ${ROOT} ${ROOT}/${folder}/*)
  list(FILTER files EXCLUDE REGEX "__pycache__")
  foreach(file IN LISTS files)
    if(file MATCHES "\\.py$")
      read_imports(${ROOT}/${file})
    else()
      file(STRINGS ${ROOT}/${file} includes REGEX "^#include \"")
    endif()
    list(FILTER includes EXCLUDE REGEX "\"(${pattern}${also_in_${file}})/")
    if(folder MATCHES "^host/data/")
      list(FILTER includes EXCLUDE REGEX "\"host/data/[^/]*\"")
    endif()
    if(includes)
      message(SEND_ERROR "${file} goes against cmake/Layers.cmake: ${includes}")
    endif()
  endforeach()
endforeach()
