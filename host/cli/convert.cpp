#include "host/api/loading.h"
#include "host/cli/commands.h"
#include "host/data/formats/converted.h"
#include "host/report/json_output.h"
#include "host/report/wording.h"

namespace cugat::cli {

void run_convert(const Request& request, const std::filesystem::path& folder, Console& console) {
  const GivenOptions given(kConvert, request.options);
  Settings settings = settings_of(request, given);
  check_convertible(folder);
  LoadOptions& load = settings.load;
  if (!load.edge_features) load.edge_features = true;
  if (load.level) given.check_level(*load.level);
  const Dataset dataset = load_to_convert(settings.data, with_progress(load, console));
  given.check_level(dataset.level);
  const std::unique_ptr<PredictionTask> task = task_for(dataset);
  console.say("data", text(dataset.name, ": ", describe_data(*task)));
  console.notes(dataset.notes);
  write_converted(dataset, folder);
  if (!settings.json) return console.result("wrote", folder.string());
  Json object = data_object(*task);
  object["folder"] = folder.string();
  object["notes"] = dataset.notes;
  console.json(one_line(object));
}

}  // namespace cugat::cli
