#include "host/cli/commands.h"
#include "host/cli/json_output.h"
#include "host/cli/loading.h"
#include "host/cli/wording.h"
#include "host/data/formats/converted.h"

namespace cugat::cli {

void run(const ConvertCommand& command, Console& console) {
  check_convertible(command.folder);
  DataFlags data = command.data;
  data.converts = true;
  if (!data.load.edge_features) data.load.edge_features = true;
  const Dataset dataset = load_data(data, nullptr, console);
  console.say("data", text(dataset.name, ": ", describe(dataset)));
  console.notes(dataset.notes);
  write_converted(dataset, command.folder);
  if (!command.json) return console.result("wrote", command.folder.string());
  Json object = data_object(dataset);
  object["folder"] = command.folder.string();
  object["notes"] = dataset.notes;
  print(object, console);
}

}  // namespace cugat::cli
